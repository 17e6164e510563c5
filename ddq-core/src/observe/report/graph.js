
/** Draws a graph, and returns the function that changes which. @type {(graph: Graph) => void} */
const showGraph = (() => {
  const [WIDTH, HEIGHT, ACROSS, DOWN, TALLEST] = [132, 38, 172, 56, 560];
  /** @type {HTMLCanvasElement} */
  const canvas = byId("graph");
  /** @type {Map<number, {operator: Operator, x: number, y: number, step: number}>} */
  let boxes = new Map();
  let [left, top, scale, width, height, most] = [0, 0, 1, 1, 1, 1];

  /** Levels become columns, each operator near those that feed it. Tall levels and long graphs wrap.
   * @param {Graph} graph */
  function layOut(graph) {
    /** @type {Operator[][]} */
    const levels = [];
    for (const operator of graph.operators) (levels[operator.level] ??= []).push(operator);
    const tallest = Math.max(10, Math.ceil(1.5 * Math.sqrt(graph.operators.length)));
    /** @type {Map<number, [sum: number, count: number]>} */
    const pulls = new Map();
    /** @param {Operator} operator */
    const pull = (operator) => { const [sum, n] = pulls.get(operator.id) ?? [0.5, 1]; return sum / n; };
    const columns = levels.flatMap((level) => {
      level.sort((a, b) => pull(a) - pull(b)).forEach((operator, index) => {
        for (const reader of operator.readers) {
          const [sum, n] = pulls.get(reader) ?? [0, 0];
          pulls.set(reader, [sum + (index + 0.5) / level.length, n + 1]);
        }
      });
      const size = Math.ceil(level.length / Math.ceil(level.length / tallest));
      return Array.from({ length: Math.ceil(level.length / size) }, (_, i) => level.slice(i * size, (i + 1) * size));
    });
    // Bands break arrows, so there are only as many as make the picture clearly larger.
    const rows = columns.reduce((most, column) => Math.max(most, column.length), 1) + 0.5;
    /** @param {number} bands */
    const size = (bands) => Math.min(0.7, canvas.clientWidth / (Math.ceil(columns.length / bands) * ACROSS), TALLEST / (bands * rows * DOWN));
    let bands = 1;
    for (let more = 2; more <= columns.length; more++) if (size(more) > 1.2 * size(bands)) bands = more;
    const perBand = Math.ceil(columns.length / bands);
    const steps = new Map(graph.path.map((id, step) => [id, step]));
    boxes = new Map();
    height = 0;
    for (let first = 0; first < columns.length; first += perBand) {
      const band = columns.slice(first, first + perBand);
      const tall = Math.max(...band.map((column) => column.length));
      band.forEach((column, across) => column.forEach((operator, down) => {
        const y = height + (down + Math.floor((tall - column.length) / 2)) * DOWN;
        boxes.set(operator.id, { operator, x: across * ACROSS, y, step: steps.get(operator.id) ?? NaN });
      }));
      height += (tall + 0.5) * DOWN;
    }
    width = Math.max(1, Math.min(perBand || 1, columns.length)) * ACROSS;
    most = graph.operators.reduce((most, it) => Math.max(most, it.time), 1);
    canvas.style.height = Math.min(TALLEST, Math.max(140, height + 40)) + "px";
  }

  /** @param {CanvasRenderingContext2D} pen @param {boolean} marked Whether to draw the critical and chosen ones, or the rest. */
  function drawArrows(pen, marked) {
    for (const from of boxes.values()) {
      for (const id of from.operator.readers) {
        const to = /** @type {typeof from} */ (boxes.get(id));
        const [critical, near] = [to.step === from.step + 1, from.operator === chosen || to.operator === chosen];
        if (marked !== (critical || near)) continue;
        const [x0, y0, x1, y1] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
        const back = to.operator.level <= from.operator.level;
        pen.strokeStyle = pen.fillStyle = critical ? "#c62828" : near ? "#1c2430" : "#8792a2";
        pen.lineWidth = Math.max(marked ? 2 : 1, (marked ? 1.2 : 0.15) / scale);
        pen.setLineDash(back ? [5, 3] : []);
        pen.beginPath();
        pen.moveTo(x0, y0);
        if (x1 < x0 || x1 - x0 > ACROSS) {
          // It goes round the boxes in its way.
          const lane = y1 + (x1 < x0 ? -DOWN / 2 + 3 : DOWN / 2 - 3);
          const [out, into] = [x0 + 14, x1 - 18];
          [[out, y0], [out, lane], [into, lane], [into, y1], [x1, y1]].forEach(([x, y]) => pen.lineTo(x, y));
        } else {
          pen.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1 - 6, y1);
        }
        pen.stroke();
        pen.beginPath();
        [[x1, y1], [x1 - 8, y1 - 4], [x1 - 8, y1 + 4]].forEach(([x, y]) => pen.lineTo(x, y));
        pen.fill();
      }
    }
    pen.setLineDash([]);
  }

  function draw() {
    const pen = blank(canvas);
    pen.translate(left, top);
    pen.scale(scale, scale);
    pen.textAlign = "center";
    drawArrows(pen, false);
    for (const { operator, x, y, step } of boxes.values()) {
      const [across, down] = [left + x * scale, top + y * scale];
      if (across > canvas.clientWidth || down > canvas.clientHeight || across < -WIDTH * scale || down < -HEIGHT * scale) continue;
      const share = operator.time / most;
      const marked = operator === chosen || step >= 0;
      pen.fillStyle = operator === chosen ? "#ffe27a" : `hsl(212 65% ${95 - 55 * share}%)`;
      pen.fillRect(x, y, WIDTH, HEIGHT);
      pen.strokeStyle = step >= 0 ? "#c62828" : "#5b6675";
      pen.lineWidth = marked ? Math.max(2, 1 / scale) : 1;
      pen.strokeRect(x, y, WIDTH, HEIGHT);
      if (scale < 0.45) continue;
      pen.fillStyle = share > 0.7 && operator !== chosen ? "#fff" : "#1c2430";
      pen.fillText(fitted(pen, operator.name, WIDTH - 8), x + WIDTH / 2, y + 12);
      const cost = operator.call ? count(operator.firings, "call") : `${operator.firings}× in ${duration(operator.time)}`;
      pen.fillText(cost, x + WIDTH / 2, y + 27, WIDTH - 8);
    }
    drawArrows(pen, true);
  }

  function fit() {
    scale = Math.min(1.1, (canvas.clientWidth - 16) / width, (canvas.clientHeight - 16) / height);
    left = (canvas.clientWidth - (width - ACROSS + WIDTH) * scale) / 2;
    top = (canvas.clientHeight - (height - 1.5 * DOWN + HEIGHT) * scale) / 2;
  }

  // An operator that was chosen elsewhere is brought into sight.
  document.addEventListener("choose", () => {
    const box = chosen && boxes.get(chosen.id);
    if (!box) return;
    const [x, y] = [left + box.x * scale, top + box.y * scale];
    if (scale >= 0.45 && x >= 0 && y >= 0 && x < canvas.clientWidth && y < canvas.clientHeight) return;
    scale = Math.max(scale, 0.9);
    left = canvas.clientWidth / 2 - (box.x + WIDTH / 2) * scale;
    top = canvas.clientHeight / 2 - (box.y + HEIGHT / 2) * scale;
  });
  navigate(canvas, {
    draw,
    fit,
    move(x, y) { left += x; top += y; },
    zoom(factor, x, y) { [left, top, scale] = [x + (left - x) * factor, y + (top - y) * factor, scale * factor]; },
    at(across, down) {
      const [x, y] = [(across - left) / scale, (down - top) / scale];
      const operator = [...boxes.values()].find((it) => x >= it.x && x <= it.x + WIDTH && y >= it.y && y <= it.y + HEIGHT)?.operator;
      return operator && { operator, text: `${operator.name}\n${operator.place}\n${operator.writes}` };
    },
  });
  return (graph) => { layOut(graph); fit(); draw(); };
})();
