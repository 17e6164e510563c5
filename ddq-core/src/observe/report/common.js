"use strict";

/**
 * Times are in nanoseconds. The user's text enters the page only as text nodes or on a canvas.
 * @typedef {{id: number, name: string, place: string, writes: string, call: boolean, firings: number, time: number,
 *   end: string, level: number, readers: number[], waits: [string, number][]}} Operator
 * @typedef {{name: string, frames: number, path: number[], pathLatency: number, loop: number[],
 *   unread: string[], operators: Operator[]}} Graph
 * @typedef {{summary: string, verdict: string[], graphs: Graph[]}} Program
 * @typedef {[start: number, end: number, busy: number, firings: number, operator: number]} Span
 * @typedef {{name: string, spans: Span[]}} Track
 */

/** @param {string} id @returns {any} */
const byId = (id) => document.getElementById(id);

/** @type {{programs: Program[], tracks: Track[], omitted: number, unrecorded: number}} */
const data = JSON.parse(byId("data").textContent);

/** @type {Map<number, Operator>} */
const operators = new Map(
  data.programs.flatMap((it) => it.graphs).flatMap((it) => it.operators).map((it) => [it.id, it]),
);

/** @type {Operator | undefined} */
let chosen;

/** @param {Operator | undefined} operator */
function choose(operator) {
  chosen = operator;
  document.dispatchEvent(new Event("choose"));
}

/** @param {string} tag @param {string} className @param {...(string | Node)} children @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A line of text, with what it has between backticks set as code. @param {string} text @returns {HTMLElement} */
const item = (text) => element("li", "", ...text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? element("code", "", part) : part)));

/** @param {number} time @param {number} digits @returns {string} */
function duration(time, digits = 3) {
  /** @type {[number, string][]} */
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const [size, unit] = units.find(([size]) => time >= size) ?? [1, "ns"];
  return `${Number((time / size).toPrecision(digits))} ${unit}`;
}

/** @param {number} number @param {string} noun @returns {string} */
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} id @returns {string} */
const colour = (id) => (operators.has(id) ? `hsl(${(210 + id * 137.508) % 360} 60% 66%)` : "#9aa3af");

/** Clears a canvas, at the screen's resolution.
 * @param {HTMLCanvasElement} canvas @returns {CanvasRenderingContext2D} */
function blank(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/** The end of a text, as much as fits.
 * @param {CanvasRenderingContext2D} pen @param {string} text @param {number} width @returns {string} */
function fitted(pen, text, width) {
  let letters = [...text].slice(-80);
  if (pen.measureText(text).width <= width) return text;
  while (letters.length && pen.measureText("…" + letters.join("")).width > width) letters = letters.slice(1);
  return "…" + letters.join("");
}

/**
 * Lets the user move about a canvas, and point at things on it.
 * @param {HTMLCanvasElement} canvas
 * @param {{move(x: number, y: number): void, zoom(factor: number, x: number, y: number): void, fit(): void,
 *   draw(): void, at(x: number, y: number): {operator?: Operator, text: string} | undefined}} view
 */
function navigate(canvas, view) {
  let travel = 0;
  let due = false;
  const redraw = () => {
    if (!due) requestAnimationFrame(() => { due = false; view.draw(); });
    due = true;
  };
  canvas.onpointerdown = (event) => { travel = 0; canvas.setPointerCapture(event.pointerId); };
  canvas.onpointermove = (event) => {
    if (!event.buttons) return void (canvas.title = view.at(event.offsetX, event.offsetY)?.text ?? "");
    travel += Math.abs(event.movementX) + Math.abs(event.movementY);
    view.move(event.movementX, event.movementY);
    redraw();
  };
  canvas.onclick = (event) => { if (travel < 4) choose(view.at(event.offsetX, event.offsetY)?.operator); };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view.zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY);
    redraw();
  };
  /** @param {number} factor */
  const zoom = (factor) => () => view.zoom(factor, canvas.clientWidth / 2, canvas.clientHeight / 2);
  for (const [label, act] of Object.entries({ "+": zoom(2), "−": zoom(0.5), Fit: view.fit })) {
    const button = byId(canvas.id + "-tools").appendChild(element("button", "", label));
    button.onclick = () => { act(); view.draw(); };
  }
  addEventListener("resize", redraw);
  document.addEventListener("choose", view.draw);
}
