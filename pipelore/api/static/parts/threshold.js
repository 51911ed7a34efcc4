// A threshold to drag, with the confusion matrix and the cost that it gave on the validated rows.

import { h, put } from "../dom.js";
import { current, remember } from "../location.js";
import * as words from "../words.js";
import { facts, note, row } from "./basics.js";
import { field } from "./controls.js";
import { table } from "./tables.js";

/** `given` are the run's costs, such as `fp=1,fn=20`. The chosen threshold is kept in the address. */
export function thresholdControl(point, positive, given = "", onchange) {
  const own = { threshold: point.threshold, flagged: point.flagged.value, recall: point.recall.value };
  const steps = [own, ...point.trade_off.filter((step) => step.threshold !== own.threshold)].sort((a, b) => a.threshold - b.threshold);
  const costs = { fp: 1, fn: 1, tp: 0, tn: 0, ...Object.fromEntries([...given.toLowerCase().matchAll(/(\w+)\s*=\s*([^\s,;]+)/g)].map(([, name, cost]) => [name, Number(cost)])) };
  const slider = h("input", { type: "range", min: 0, max: steps.length - 1, "aria-label": "Threshold" });
  const [shown, figures] = [h("strong"), h("div", { class: "columns" })];
  const prices = { fp: "Cost of a false alarm", fn: "Cost of a miss" };
  const inputs = Object.entries(prices).map(([name, label]) => field(name, { label, type: "number", step: "any", min: 0, value: `${costs[name]}`, onchange: show }));

  function show() {
    const chosen = Number(current().query.get("threshold") ?? own.threshold);
    const step = steps.reduce((best, each) => (Math.abs(each.threshold - chosen) < Math.abs(best.threshold - chosen) ? each : best), own);
    slider.value = steps.indexOf(step);
    const priced = { ...costs, ...Object.fromEntries(inputs.map(({ control }) => [control.name, Number(control.value)])) };
    const costOf = (each) => Object.entries(confusion(point, each)).reduce((sum, [name, share]) => sum + share * priced[name], 0);
    const cheapest = steps.reduce((best, each) => (costOf(each) < costOf(best) ? each : best), own);
    const { tp, fp, fn, tn } = confusion(point, step);
    const counted = (share) => words.count(Math.round(share * point.rows));
    slider.ariaValueText = spelt(step.threshold);
    put(shown, step.threshold === chosen
      ? [`Flag a row from a probability of ${spelt(chosen)}`, step === own && ", the model's own threshold"]
      : `Flag a row from a probability of ${chosen}. These figures are for ${spelt(step.threshold)}, the nearest that was measured`);
    put(figures,
      table([["", ([name]) => name], ["Flagged", ([, hit]) => counted(hit), "number"], ["Not flagged", ([, , passed]) => counted(passed), "number"]],
        [[`Is “${positive}”`, tp, fn], ["Is not", fp, tn]]),
      facts([
        ["Rows flagged", words.percent(tp + fp)], ["Recall", words.percent(step.recall)], ["Precision", tp + fp > 0 ? words.percent(tp / (tp + fp)) : "–"],
        ["Cost for a row", words.significant(costOf(step))], ["Cheapest threshold", `${spelt(cheapest.threshold)}, at ${words.significant(costOf(cheapest))} for a row`],
      ]));
  }
  slider.addEventListener("input", () => {
    remember({ threshold: steps[slider.value] === own ? null : steps[slider.value].threshold });
    show();
    onchange();
  });
  show();
  const content = [
    h("p", null, shown), slider, row(inputs), figures,
    note(`These are the ${words.counted(point.rows, "validated row")}, each predicted without having been learned. Predictions below use the threshold that you choose.`),
  ];
  return Object.assign(h("div", null, content), { show });
}

const spelt = (threshold) => (threshold > 0.99 ? `${threshold}` : words.significant(threshold));

/** The share of the rows in each cell of the confusion matrix. */
function confusion({ positives }, { flagged, recall }) {
  const tp = recall * positives;
  const fp = Math.max(0, flagged - tp);
  return { tp, fp, fn: positives - tp, tn: Math.max(0, 1 - positives - fp) };
}
