
{
  const [MARGIN, AXIS] = [130, 22];
  const ROW = Math.max(4, Math.min(28, Math.floor(600 / data.tracks.length)));
  /** @type {HTMLCanvasElement} */
  const canvas = byId("timeline");
  const used = data.tracks.filter((track) => track.spans.length);
  const first = Math.min(...used.map((track) => track.spans[0][0]));
  const whole = Math.max(1, ...used.map((track) => track.spans[track.spans.length - 1][1] - first));
  let [from, length] = [0, whole];
  const room = () => canvas.clientWidth - MARGIN - 8;
  /** @param {number} time */
  const place = (time) => MARGIN + ((time - first - from) / length) * room();
  /** @param {number} start @param {number} span */
  const look = (start, span) => {
    length = Math.min(whole, Math.max(100, span));
    from = Math.min(whole - length, Math.max(0, start));
  };

  /** @param {CanvasRenderingContext2D} pen @param {Track} track @param {number} y */
  function drawTrack(pen, track, y) {
    const busy = track.spans.reduce((sum, span) => sum + span[2], 0);
    pen.fillStyle = "#1c2430";
    if (ROW >= 12) pen.fillText(`${track.name}, ${Math.round((100 * busy) / whole)}% busy`, 6, y + ROW / 2, MARGIN - 10);
    for (const [start, end, time, , id] of track.spans) {
      const [left, right] = [Math.max(MARGIN, place(start)), Math.min(MARGIN + room(), place(end))];
      if (right < left) continue;
      const faded = chosen && chosen.id !== id;
      pen.globalAlpha = faded ? 0.15 : Math.max(0.35, time / (end - start || 1));
      pen.fillStyle = colour(id);
      pen.fillRect(left, y + 1, Math.max(right - left - (right - left > 4 ? 1 : 0), chosen?.id === id ? 2 : 0.3), ROW - 2);
      if (right - left > 44 && ROW >= 12) {
        pen.fillStyle = "#1c2430";
        pen.fillText(fitted(pen, operators.get(id)?.name ?? "", right - left - 8), left + 4, y + ROW / 2);
      }
    }
    pen.globalAlpha = 1;
  }

  function drawTimeline() {
    const pen = blank(canvas);
    const rough = length / Math.max(1, room() / 140);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * (rough / power > 5 ? 5 : rough / power > 2 ? 2 : 1));
    for (let time = Math.ceil(from / step) * step; time <= from + length; time += step) {
      pen.fillStyle = "#e3e7ec";
      pen.fillRect(place(first + time), 0, 1, canvas.clientHeight);
      pen.fillStyle = "#5b6675";
      pen.fillText(duration(time, 12), place(first + time) + 4, AXIS / 2);
    }
    data.tracks.forEach((track, row) => drawTrack(pen, track, AXIS + row * ROW));
  }

  canvas.style.height = AXIS + data.tracks.length * ROW + 8 + "px";
  navigate(canvas, {
    draw: drawTimeline,
    fit: () => look(0, whole),
    move: (x) => look(from - (x / room()) * length, length),
    zoom: (factor, x) => look(from + ((x - MARGIN) / room()) * length * (1 - 1 / factor), length / factor),
    at(x, y) {
      const span = data.tracks[Math.floor((y - AXIS) / ROW)]?.spans.find((it) => place(it[0]) <= x + 1 && place(it[1]) >= x - 1);
      if (!span) return undefined;
      const [, , time, firings, id] = span;
      const operator = operators.get(id);
      const what = firings ? count(firings, "firing") : "still firing";
      return { operator, text: `${operator?.name ?? "Other operators"}\n${what}, ${duration(time)}` };
    },
  });
  drawTimeline();
}
