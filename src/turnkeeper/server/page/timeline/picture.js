// Draws a timeline's items as SVG.

import { svg } from "../shared/dom.js";
import { makeAxis } from "./axis.js";
import { LANES, RARE_LANES } from "./lanes.js";

const [HEAD, FOOT, ROW, PADDING, HALF, NAMES, LETTER] = [26, 20, 24, 7, 9, 82, 6.3]; // in pixels
const MOST_ROWS = 4;

/** Returns the lanes' names and the plot, apart so that only the plot scrolls. `attributes` gives each item's own. */
export function drawPicture(items, now, room, attributes) {
  const periods = items.map(({ start, end }) => [start, Math.max(start, end ?? now)]);
  const instants = items.flatMap(({ taken = [], waits }) => [...taken.map(({ at }) => at), ...(waits ? [now] : [])]);
  // A job may run for hours, and the chat's idle gaps are folded all the same.
  const ofJobs = periods.filter((_, at) => items[at].job);
  const ofChat = periods.filter((_, at) => !items[at].job);
  const axis = makeAxis(ofChat, [...instants, ...ofJobs.flat()], room - NAMES);
  const boxes = new Map(items.map((item, at) => [item.key, box(item, ...periods[at].map(axis.x))]));
  const isShown = (name) => !RARE_LANES.includes(name) || items.some(({ lane }) => lane === name);
  let bottom = HEAD;
  const lanes = LANES.filter(isShown).map((name) => {
    const top = bottom;
    bottom += stack(
      items.filter(({ lane }) => lane === name).map(({ key }) => boxes.get(key)),
      top,
    );
    return { name, top, middle: (top + bottom) / 2 };
  });
  const height = bottom + (axis.folds.length ? FOOT : 0);
  const rules = (x2) => lanes.map(({ top }) => svg("line", { class: "rule", x2, y1: top + 0.5, y2: top + 0.5 }));
  const names = lanes.map(({ name, middle }) => svg("text", { x: 10, y: middle }, name));
  const ticks = axis.ticks.map(({ x, label }) => [
    svg("line", { class: "tick", x1: x, x2: x, y1: HEAD - 4, y2: bottom }),
    svg("text", { x: x - 8, y: HEAD / 2 }, label),
  ]);
  const folds = axis.folds.map(({ x, width, label }) => [
    svg("rect", { x, width, y: HEAD, height: bottom - HEAD }),
    svg("text", { class: "middle", x: x + width / 2, y: bottom + FOOT / 2 }, label),
  ]);
  const downtimes = items
    .filter(({ lane }) => lane === "Downtime")
    .map(({ key }) => boxes.get(key))
    .map(({ left, right }) =>
      svg("rect", { class: "down", x: left, width: right - left, y: HEAD, height: bottom - HEAD }),
    );
  const links = items.map((item) => drawLinks(item, boxes, axis, now));
  return {
    names: svg("svg", { width: NAMES, height, "aria-hidden": true }, rules(NAMES), names),
    plot: svg(
      "svg",
      {
        width: axis.width,
        height,
        role: "group",
        "aria-label": "Events in order of time. Arrow keys move between them.",
      },
      svg("g", { "aria-hidden": true }, svg("g", { class: "fold" }, folds), downtimes, rules(axis.width), ticks, links),
      items.map((item) => drawItem(item, boxes.get(item.key), attributes(item))),
    ),
  };
}

function box({ shape, text }, from, to) {
  if (shape === "bar") return { left: from, right: Math.max(to, from + 5) };
  const half = shape === "circle" ? Math.max(HALF, (text.length * LETTER) / 2 + 3) : 6;
  return { left: from - half, right: from + half };
}

/** Gives each box a `y` in the first row that has room for it, and returns the lane's height. */
function stack(boxes, top) {
  const ends = [-Infinity];
  for (const box of boxes) {
    let row = ends.findIndex((end) => end <= box.left + 1);
    if (row < 0) row = ends.length < MOST_ROWS ? ends.length : ends.indexOf(Math.min(...ends));
    ends[row] = box.right;
    box.y = top + PADDING + ROW * (row + 0.5);
  }
  return ends.length * ROW + 2 * PADDING;
}

/** Draws a line along the lane for as long as a message waited, then down into each turn that took it. */
function drawLinks({ key, start, taken = [], waits, tone }, boxes, axis, now) {
  const line = (name, path) =>
    svg("path", { class: name, "data-tone": tone, d: `M${axis.x(start)} ${boxes.get(key).y}${path}` });
  return [
    taken.map(({ at, by }) => boxes.has(by) && line("link", `H${axis.x(at)}V${boxes.get(by).y - HALF}`)),
    waits && line("link untaken", `H${axis.x(Math.max(start, now))}`),
  ];
}

function drawItem({ key, shape, text, title, tone, end }, { left, right, y }, attributes) {
  const [width, middle] = [right - left, (left + right) / 2];
  const letters = Math.floor((width - 10) / LETTER);
  const outline = { class: "shape", x: left, y: y - HALF, width, height: 2 * HALF, rx: shape === "circle" ? HALF : 3 };
  const drawn = {
    circle: () => [svg("rect", outline), svg("text", { class: "middle", x: middle, y }, text)],
    diamond: () => svg("path", { class: "shape", d: `M${left} ${y}l6 -8l6 8l-6 8z` }),
    bar: () => [
      svg("rect", outline),
      letters > 5 && svg("text", { x: left + 6, y }, text.length > letters ? `${text.slice(0, letters - 1)}…` : text),
    ],
  };
  return svg(
    "g",
    { class: end === null ? "item open" : "item", "data-key": key, "data-tone": tone, role: "button", ...attributes },
    svg("title", {}, title),
    svg("rect", { class: "reach", x: left - 2, y: y - ROW / 2, width: width + 4, height: ROW, rx: 5 }),
    drawn[shape](),
  );
}
