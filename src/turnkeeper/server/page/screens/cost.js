// What the requests to models have cost, by day and by model.

import { get } from "../shared/api.js";
import { h, morph } from "../shared/dom.js";
import { field } from "../shared/widgets.js";
import { openScreen } from "./frame.js";
import { withOptions } from "./parts.js";
import { dayName, MEASURES, plot, swatch } from "./plot.js";

export function showCost(view) {
  const days = withOptions(h("select", { onchange: () => screen.refresh() }), [
    ["7", "Last 7 days"],
    ["30", "Last 30 days"],
    ["90", "Last 90 days"],
  ]);
  days.value = "30";
  const measure = withOptions(h("select", { onchange: () => draw() }), [
    ["cost", "Cost"],
    ["tokens", "Tokens"],
  ]);
  const [picture, byModel, byDay] = [h("section"), h("section"), h("section")];
  let report = null;

  const screen = openScreen(
    view,
    {
      load: () => get(`/ui/costs?days=${days.value}`),
      draw,
      everyMs: 60_000,
    },
    h("div", { class: "choices" }, field("Period", days), field("Plot", measure)),
    picture,
    byModel,
    byDay,
  );

  // The plot is drawn at its real size, so that its labels are as legible on a phone.
  addEventListener("resize", () => draw(), { signal: view.signal });

  function draw(latest = report) {
    // Where no price is known, a plot of the cost would be empty.
    if (!report && latest?.total && !MEASURES.cost.of(latest.total)) measure.value = "tokens";
    report = latest;
    if (!report) return;
    byModel.hidden = byDay.hidden = !report.total;
    if (!report.total) return morph(picture, h("p", { class: "faint" }, "No model was asked in this period."));
    const shown = MEASURES[measure.value];
    morph(
      picture,
      h("h2", {}, `In all: ${shown.inWords(report.total)}`),
      plot(report, shown, picture.clientWidth),
      shown.isPartlyUnknown(report.total) && h("p", { class: "faint" }, shown.aboutUnknown),
    );
    const ofModel = ([model, amount], place) => [[swatch(place), model], ...figures(amount)];
    morph(byModel, table("By model", ["Model"], report.models.map(ofModel)));
    const ofDay = ({ date, models }) =>
      Object.entries(models).map(([model, amount]) => [dayName(date), model, ...figures(amount)]);
    morph(byDay, table("By day", ["Day", "Model"], report.days.toReversed().flatMap(ofDay)));
  }
}

const figures = (amount) => [MEASURES.tokens.figure(amount), amount.in_words];

const table = (caption, headings, rows) =>
  h(
    "table",
    { class: "figures" },
    h("caption", {}, caption),
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        [...headings, "Tokens", "Cost"].map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map(([first, ...rest]) =>
        h(
          "tr",
          {},
          h("th", { scope: "row" }, first),
          rest.map((cell) => h("td", {}, cell)),
        ),
      ),
    ),
  );
