// Draws the panels that charts.py packed, shows the model that is clicked, and copies text.
// The user's text only ever becomes a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const STEPS = 32000, MISSING = 65535;  // as in charts.py
const INK = "#1a1a1a", GREY = "#8c8c8c", PIXELS_A_POINT = 1.45;
const LETTER = 6.8, LINE = 15, TICK = 4, TOP = 8, RIGHT = 12, AXIS_ROOM = 40;  // pixels
const PATHS_FOR_POINTS = 12;  // within one path, overlapping points would not darken
const COPIED_MILLISECONDS = 1500;
let current = data.pick;

function add(parent, name, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

// An array's places as shares of their axis, with NaN for those that are missing.
function shares(number) {
  const bytes = atob(data.arrays[number]);
  return Array.from({length: bytes.length / 2}, (_, i) => {
    const steps = bytes.charCodeAt(2 * i) + 256 * bytes.charCodeAt(2 * i + 1);
    return steps === MISSING ? NaN : steps / STEPS - 0.5;
  });
}

// The stretches of rows in which no array has a gap.
function stretches(...arrays) {
  const found = [[]];
  arrays[0].forEach((_, i) => arrays.some(array => isNaN(array[i])) ? found.push([]) : found.at(-1).push(i));
  return found.filter(rows => rows.length);
}

function drawLayer(parent, kind, colour, [x, y, low, high], [diameter, opacity], height) {
  const at = (i, values = y) => `${x[i].toFixed(1)} ${values[i].toFixed(1)}`;
  const path = (parts, style) => add(parent, "path", {d: parts.join(""), class: kind, fill: "none", stroke: colour, ...style});
  if (kind === "band") {
    const outline = rows => [...rows.map(i => at(i, low)), ...rows.reverse().map(i => at(i, high))];
    path(stretches(x, low, high).map(rows => `M${outline(rows).join("L")}Z`), {fill: colour, stroke: "none", opacity: 0.22});
  } else if (kind === "rules") {
    path(x.map(place => `M${place} 0v${height}`), {"stroke-dasharray": "5 3"});
  } else if (kind === "line" || kind === "dashes") {
    const style = {"stroke-width": kind === "line" && colour !== GREY ? 1.8 : 1.2, "stroke-linejoin": "round"};
    if (kind === "dashes") style["stroke-dasharray"] = "5 3";
    path(stretches(x, y).map(rows => `M${rows.map(i => at(i)).join("L")}`), style);
  } else {
    const rows = stretches(x, y).flat();
    if (low) path(stretches(x, low, high).flat().map(i => `M${at(i, low)}L${at(i, high)}`), {opacity});
    if (kind === "points") {
      const style = {"stroke-width": diameter * PIXELS_A_POINT, "stroke-linecap": "round", opacity};
      for (let part = 0; part < Math.min(PATHS_FOR_POINTS, rows.length); part++) {
        path(rows.filter((_, i) => i % PATHS_FOR_POINTS === part).map(i => `M${at(i)}h0`), style);
      }
    } else {
      const shape = kind === "crosses" ? "m-3.5 -3.5l7 7m0 -7l-7 7" : "m0 -5.5l5 5.5l-5 5.5l-5 -5.5z";
      const style = {marks: {fill: colour, stroke: "white"}, beyond: {fill: "white"}}[kind];
      path(rows.map(i => `M${at(i)}${shape}`), style);
    }
  }
}

const widest = axis => LETTER * Math.max(1, ...axis.ticks.map(([, label]) => label.length));

// As many of the ticks, evenly spaced, as have this much room each.
function spaced(ticks, length, room) {
  const gap = length * Math.min(...ticks.slice(1).map(([place], i) => place - ticks[i][0]));
  const stride = Math.max(1, Math.ceil(room / Math.max(gap, 1)));
  const start = Math.max(0, ticks.findIndex(([, label]) => label === "0")) % stride;
  return ticks.filter((_, i) => i % stride === start);
}

function drawPanel(figure, panel, left, height, isLast) {
  const width = figure.clientWidth - left - RIGHT;
  const isSlanted = panel.x.levels && widest(panel.x) * panel.x.ticks.length > width;
  const below = isLast ? AXIS_ROOM + (isSlanted ? 0.6 * widest(panel.x) : 0) : 2 * TICK;
  const viewBox = `${-left} ${-TOP} ${figure.clientWidth} ${height + TOP + below}`;
  const svg = add(figure, "svg", {viewBox, role: "img", "aria-label": `${panel.y.label} against ${panel.x.label}`, fill: INK});
  const area = add(svg, "svg", {width, height});  // it clips the layers
  for (const [kind, colour, x, ...ys] of panel.layers) {
    const arrays = [shares(x).map(share => share * width), ...ys.map(y => shares(y).map(share => (1 - share) * height))];
    drawLayer(area, kind, colour, arrays, panel.dot, height);
  }
  let frame = `M0 0V${height}H${width}`;
  for (const [place, label] of spaced(panel.y.ticks, height, LINE)) {
    frame += `M0 ${(1 - place) * height}h${-TICK}`;
    add(svg, "text", {x: -TICK - 3, y: (1 - place) * height + 4, "text-anchor": "end"}, label);
  }
  for (const [place, label] of panel.x.levels ? panel.x.ticks : spaced(panel.x.ticks, width, widest(panel.x) + 8)) {
    frame += `M${place * width} ${height}v${TICK}`;
    const transform = `translate(${place * width} ${height + 17})` + (isSlanted ? "rotate(-40)" : "");
    if (isLast) add(svg, "text", {transform, "text-anchor": isSlanted ? "end" : "middle"}, label);
  }
  add(svg, "path", {d: frame, fill: "none", stroke: INK, "shape-rendering": "crispEdges"});
  drawLabel(svg, panel.y.label, `translate(${12 - left} ${height / 2})rotate(-90)`, height + 2 * TOP);
  if (isLast) drawLabel(svg, panel.x.label, `translate(${width / 2} ${height + below - 5})`, width);
}

// A label that is too long for its room is set smaller.
function drawLabel(svg, label, transform, room) {
  const text = add(svg, "text", {class: "label", transform, "text-anchor": "middle"}, label);
  text.setAttribute("transform", `${transform}scale(${Math.min(1, room / text.getComputedTextLength())})`);
}

// The first panel of a stack is at most `tallest` pixels high, and the others have a share of its height.
function drawStacks(container, stacks, tallest, share = 0.3) {
  if (!container) return;
  container.replaceChildren(...stacks.map(() => document.createElement("figure")));
  stacks.forEach((stack, place) => {
    const figure = container.children[place];
    const left = 26 + Math.max(3 * LETTER, ...stack.map(panel => widest(panel.y)));
    const height = Math.max(Math.min(0.55 * figure.clientWidth, tallest), Math.min(200, tallest));
    stack.forEach((panel, i) => drawPanel(figure, panel, left, i ? Math.max(share * height, 70) : height, i === stack.length - 1));
  });
}

function drawKeys(container, keys) {
  container?.replaceChildren(...keys.map(([label, kind, colour]) => {
    const key = document.createElement("span"), svg = add(key, "svg", {width: 22, height: 14});
    const across = [[0, 22], [7, 7], [2, 2], [12, 12]];
    const arrays = {band: across, line: across, dashes: across}[kind] ?? [[11], [7]];
    drawLayer(svg, kind, kind === "band" ? GREY : colour, arrays, [5, 1], 14);
    key.append(label);
    return key;
  }));
}

function show(place) {
  current = place;
  const article = document.getElementById(`model${place}`), model = data.models[place];
  for (const other of document.querySelectorAll("article")) other.hidden = other !== article;
  for (const row of document.querySelectorAll("tr[data-model]")) row.setAttribute("aria-current", +row.dataset.model === place);
  drawStacks(article.querySelector(".stacks"), model.stacks, document.body.classList.contains("wide") ? 240 : 380);
  drawStacks(article.querySelector(".others"), model.others, 110);
  drawStacks(article.querySelector(".course"), [model.course], 170, 1);
  drawKeys(article.querySelector(".stack-keys"), model.keys);
  drawKeys(article.querySelector(".course-keys"), model.courseKeys);
  drawStacks(document.getElementById("front"), [data.front], 130);
  return article;
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy), label = button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {  // a page that is not served securely has no clipboard
    source.closest("details")?.setAttribute("open", "");
    getSelection().selectAllChildren(source);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
  }
  setTimeout(() => { button.textContent = label; }, COPIED_MILLISECONDS);
}

document.addEventListener("click", event => {
  const row = event.target.closest("[data-model]"), button = event.target.closest("[data-copy]");
  if (button) copy(button);
  if (row) {
    const article = show(+row.dataset.model), plots = article.querySelector(".stacks") ?? article;
    if (plots.getBoundingClientRect().top < 0) article.scrollIntoView();
  }
});

let drawnWidth = 0;
new ResizeObserver(() => requestAnimationFrame(redraw)).observe(document.querySelector("main"));
function redraw() {
  const width = document.querySelector("main").clientWidth;
  if (width !== drawnWidth) show(current);
  drawnWidth = width;
}
redraw();
