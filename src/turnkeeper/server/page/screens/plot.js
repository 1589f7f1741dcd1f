// Draws a bar for each day, with a piece for each model. A day with an unknown amount is marked, and never left empty.

import { h, svg } from "../shared/dom.js";

const COLOURS = 6; // the last is shared by all further models
const [HEIGHT, TOP, BOTTOM, LEFT] = [220, 22, 24, 56];
const MARK = 12; // the height of the hatched piece that stands for an unknown amount
const LABEL = 64; // the room that a day's name needs

const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric", timeZone: "UTC" });
const COMPACT = new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 3 });
const PLAIN = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const dayName = (date) => DAY.format(new Date(date));

function tokenFigure({ tokens, has_unknown_tokens }) {
  if (!has_unknown_tokens) return tokens.toLocaleString();
  return tokens ? `at least ${tokens.toLocaleString()}` : "unknown";
}

export const MEASURES = {
  cost: {
    name: "Cost",
    of: (amount) => amount.cost ?? 0,
    isPartlyUnknown: (amount) => amount.has_unknown_cost,
    inWords: (amount) => amount.in_words,
    onAxis: (value) => `$${value < 1 && value >= 0.01 ? value.toFixed(2) : PLAIN.format(value)}`,
    aboutUnknown:
      "A hatched piece marks a cost that is unknown, and has no scale. " +
      "A model's price can be added under prices in Settings.",
  },
  tokens: {
    name: "Tokens",
    of: (amount) => amount.tokens,
    isPartlyUnknown: (amount) => amount.has_unknown_tokens,
    figure: tokenFigure,
    inWords: (amount) => (amount.tokens ? `${tokenFigure(amount)} tokens` : "tokens unknown"),
    onAxis: (value) => COMPACT.format(value),
    aboutUnknown: "A hatched piece marks requests whose tokens were not reported, and has no scale.",
  },
};

const colour = (place) => Math.min(place, COLOURS - 1);

export const swatch = (place) => h("span", { class: "swatch", "data-colour": colour(place) });

/** Returns round values from zero to at least `most`. */
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((times) => times * power).find((one) => one * 4 >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
}

export function plot({ days, models }, measure, width) {
  const most = Math.max(...days.map(({ total }) => (total ? measure.of(total) : 0)));
  const scale = most ? ticks(most) : []; // an axis at zero would pass an unknown amount off as nothing
  const floor = HEIGHT - BOTTOM;
  const heightOf = (value) => (value / scale.at(-1)) * (floor - TOP);
  const slot = Math.max(width - LEFT, days.length) / days.length;
  const thickness = Math.min(slot * 0.75, 40);

  function bar({ date, total, models: amounts }, at) {
    const x = LEFT + slot * (at + 0.5) - thickness / 2;
    let y = floor;
    function piece(height, attributes, words) {
      y -= height;
      const title = svg("title", {}, `${dayName(date)}, ${words}`);
      return svg("rect", { x, y, width: thickness, height, ...attributes }, title);
    }
    const pieces = models.map(([model], place) => {
      const amount = Object.hasOwn(amounts, model) && amounts[model];
      if (!amount || !measure.of(amount)) return null;
      const height = Math.max(heightOf(measure.of(amount)), 1);
      return piece(height, { "data-colour": colour(place) }, `${model}: ${measure.inWords(amount)}`);
    });
    const unknown = Object.keys(amounts).filter((model) => measure.isPartlyUnknown(amounts[model]));
    const mark = unknown.length > 0 && piece(MARK, { class: "unknown" }, `${unknown.join(", ")}: unknown`);
    return total && svg("g", { "data-key": date }, pieces, mark);
  }

  function gridLine(value) {
    const y = floor - heightOf(value);
    const label = svg("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, measure.onAxis(value));
    return [svg("line", { x1: LEFT, x2: width, y1: y, y2: y }), label];
  }

  function dayLabel({ date }, at) {
    if ((days.length - 1 - at) % Math.ceil(LABEL / slot)) return null; // counted back from today
    const x = Math.min(LEFT + slot * (at + 0.5), width - LABEL / 3);
    return svg("text", { x, y: HEIGHT - 6, "text-anchor": "middle" }, dayName(date));
  }

  const hatching = svg(
    "pattern",
    { id: "hatching", width: 4, height: 4, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    svg("path", { d: "M1 0v4" }),
  );
  const label = `${measure.name} by day and by model. The tables below have the figures.`;
  return svg(
    "svg",
    { class: "daily", viewBox: `0 0 ${width} ${HEIGHT}`, height: HEIGHT, role: "img", "aria-label": label },
    svg("defs", {}, hatching),
    svg("line", { x1: LEFT, x2: width, y1: floor, y2: floor }),
    scale.map(gridLine),
    days.map(bar),
    days.map(dayLabel),
  );
}
