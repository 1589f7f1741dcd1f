// A time axis on which long gaps are folded, so that a turn of seconds stays visible in a conversation of days.

import { clock, duration } from "../shared/words.js";

const IDLE_S = 3; // a longer gap is folded if nothing was under way
const STILL_S = 60; // and this one in any case, such as a night's wait for an approval
const [MARGIN, FOLD, LEAST_STRETCH, LEAST_PER_S, LABEL] = [18, 38, 44, 4, 58]; // in pixels
const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60];

/** `periods` are [start, end] pairs of things under way, and `instants` further times to show. */
export function makeAxis(periods, instants, room) {
  const stretches = findStretches(periods, instants);
  const widthAt = (scale, { start, end }) => Math.max((end - start) * scale, LEAST_STRETCH);
  const total = (scale) => stretches.reduce((sum, stretch) => sum + widthAt(scale, stretch) + FOLD, 2 * MARGIN - FOLD);
  // The largest scale that fits, in pixels a second. If none does, the picture scrolls.
  let [scale, tooLarge] = [LEAST_PER_S, 5000];
  while (tooLarge / scale > 1.001) {
    const middle = Math.sqrt(scale * tooLarge);
    if (total(middle) <= room) scale = middle;
    else tooLarge = middle;
  }
  let left = MARGIN;
  for (const stretch of stretches) {
    const width = widthAt(scale, stretch);
    Object.assign(stretch, { left, width, scale: width / (stretch.end - stretch.start || 1) });
    left += width + FOLD;
  }
  const width = Math.max(room, Math.floor(total(scale)));
  return {
    width,
    x(at) {
      const stretch = stretches.findLast(({ start }) => start <= at);
      return stretch.left + (at - stretch.start) * stretch.scale;
    },
    folds: stretches.slice(1).map(({ left, start }, at) => ({
      x: left - FOLD + 10,
      width: FOLD - 20,
      label: duration(start - stretches[at].end, 0),
    })),
    ticks: stretches.flatMap(ticksOf).filter(({ x }) => x < width - 34),
  };
}

function findStretches(periods, instants) {
  const stretches = [];
  for (const at of [...periods.flat(), ...instants].sort((a, b) => a - b)) {
    const last = stretches.at(-1);
    const busy = () => periods.some(([start, end]) => start <= last.end && end >= at);
    if (last && (at - last.end <= IDLE_S || (at - last.end <= STILL_S && busy()))) last.end = at;
    else stretches.push({ start: at, end: at });
  }
  return stretches;
}

/** Returns the ticks: the time of day at a stretch's start, then offsets from it. */
function ticksOf({ start, left, width, scale }) {
  const step = STEPS.find((seconds) => seconds * scale >= LABEL) ?? Infinity;
  const ticks = [{ x: left, label: clock(start) }];
  for (let offset = step; offset * scale < width - 10 && width > LABEL; offset += step) {
    const label = offset < 100 ? `+${duration(offset)}` : clock(start + offset);
    ticks.push({ x: left + offset * scale, label });
  }
  return ticks;
}
