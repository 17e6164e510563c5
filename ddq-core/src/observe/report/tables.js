
{
  const PAGE = 200;
  const graphs = data.programs.flatMap((program) => program.graphs.map((graph) => ({ program, graph })));
  let shown = PAGE;

  /** @param {Operator} operator @param {number} most @returns {string[]} */
  const waits = (operator, most) => operator.waits.slice(0, most).map(([what, time]) => `${duration(time)} for ${what}`);
  /** @param {Operator} operator @param {number} divisor @returns {string} */
  const time = (operator, divisor) => (operator.call || !operator.firings ? "" : duration(operator.time / divisor));

  /** @typedef {[title: string, className: string, cell: (operator: Operator) => string | Node]} Column */
  /** @type {Column[]} */
  const NAMES = [["Operator", "name", (it) => it.name], ["At", "place", (it) => it.place], ["Writes", "", (it) => it.writes]];
  /** @type {Column} */
  const EACH = ["Each", "number", (it) => time(it, it.firings)];

  /** @param {string} id @param {Column[]} columns @param {Operator[]} rows */
  function fill(id, columns, rows) {
    const body = element("tbody", "");
    for (const operator of rows) {
      const cells = columns.map(([, className, cell]) => element("td", className, cell(operator)));
      const row = body.appendChild(element("tr", operator === chosen ? "chosen" : "", ...cells));
      row.dataset.id = String(operator.id);
      row.onclick = () => choose(operator === chosen ? undefined : operator);
    }
    const head = element("tr", "", ...columns.map(([title, className]) => element("th", className, title)));
    byId(id).replaceChildren(element("thead", "", head), body);
  }

  /** @param {string} id @param {string[]} lines */
  const list = (id, lines) => byId(id).replaceChildren(...lines.map(item));

  function showOperators() {
    const { graph } = graphs[byId("graphs").selectedIndex];
    const wanted = byId("filter").value.toLowerCase();
    const rows = graph.operators.filter((it) => `${it.name} ${it.place} ${it.writes}`.toLowerCase().includes(wanted));
    rows.sort((a, b) => b.time - a.time);
    /** @param {Operator} operator */
    const bar = (operator) => {
      const made = element("div", "");
      Object.assign(made.style, { width: `${(100 * operator.time) / (rows[0].time || 1)}%`, background: colour(operator.id) });
      return made;
    };
    fill("operators", [
      ...NAMES,
      ["Firings", "number", (it) => it.firings.toLocaleString("en")],
      EACH,
      ["Time", "number", (it) => time(it, 1)],
      ["", "share", bar],
      ["Waited", "", (it) => element("ul", "", ...waits(it, 2).map(item))],
      ["Retired", "", (it) => element("ul", "", item(it.end))],
    ], rows.slice(0, shown));
    byId("more").hidden = rows.length <= shown;
    byId("more").textContent = `Show more (${(rows.length - shown).toLocaleString("en")} left)`;
  }

  function showAll() {
    const { program, graph } = graphs[byId("graphs").selectedIndex];
    byId("summary").textContent = program.summary;
    list("verdict", [
      ...program.verdict,
      ...(data.omitted ? [`This page leaves out the cheapest ${count(data.omitted, "operator")}.`] : []),
      ...(data.unrecorded ? [`The recorder had no room for ${count(data.unrecorded, "run")}.`] : []),
    ]);
    list("unread", graph.unread.map((line) => `Left unread: ${line}`));
    showOperators();
    const path = graph.path.flatMap((id) => operators.get(id) ?? []);
    byId("path-summary").textContent = `The slowest way that one item takes: ${duration(graph.pathLatency)} through ${count(path.length, "operator")}.`;
    fill("path", [...NAMES, EACH, ["", "", (it) => (graph.loop.includes(it.id) ? "sets the latency bound" : "")]], path);
    showGraph(graph);
  }

  document.addEventListener("choose", () => {
    for (const row of document.querySelectorAll("tr")) row.classList.toggle("chosen", !!chosen && row.dataset.id === String(chosen.id));
    if (!chosen) return void (byId("chosen").textContent = "No operator is chosen.");
    const waited = chosen.waits.length ? ` Waited ${waits(chosen, Infinity).join(", ")}.` : "";
    byId("chosen").textContent = `${chosen.name} at ${chosen.place}: ${count(chosen.firings, "firing")} in ${duration(chosen.time)}.${waited} Retired: ${chosen.end}.`;
  });

  for (const { program, graph } of graphs) {
    const name = graph.name ? `${graph.name}, ${count(graph.frames, "call")}` : `main graph at ${graph.operators[0]?.place ?? "?"}`;
    byId("graphs").append(element("option", "", data.programs.length > 1 ? `${data.programs.indexOf(program) + 1}: ${name}` : name));
  }
  byId("graphs").hidden = graphs.length < 2;
  if (graphs.length) {
    byId("graphs").onchange = showAll;
    byId("filter").oninput = showOperators;
    byId("more").onclick = () => { shown += 5 * PAGE; showOperators(); };
    showAll();
  } else {
    byId("summary").textContent = "Nothing ran.";
    byId("more").hidden = true;
  }
}
