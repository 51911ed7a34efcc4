import { getAll } from "../api.js";
import { colour, h } from "../dom.js";
import { action, aside, card, chip, empty, heading, note, row } from "../parts/basics.js";
import { chart } from "../parts/charts.js";
import { startJob } from "../parts/starting.js";
import { table } from "../parts/tables.js";
import * as words from "../words.js";

const PIPELINES = { counts: [1, 3, 5], unit: "pick", axis: "Pipelines tried" };
const FEATURES = { counts: [30, 100, 300], unit: "candidate" };

export default async function learning({ signal }) {
  const [versions, ofFeatures] = await Promise.all([getAll("/model-versions"), getAll("/feature-model-versions")]);
  const inUse = versions.find((each) => each.in_use && "regret" in each.scores);
  const outlet = h("div");
  return [
    heading("Learning", "Does the network pick better pipelines than a fixed ranking would? Each version is judged on families of tasks that no version trains on."),
    inUse ? h("div", { class: "columns" }, account(inUse.scores), byPicks(inUse.scores, signal))
      : card(null, empty("The version in use has not been judged. That needs solved tasks in the held-out families.")),
    card(null,
      row(h("h2", { class: "wide" }, "Versions of the network that ranks pipelines"), action("Train a new version", () => startJob("/trainings"), outlet, { class: "primary" })),
      outlet, note("Each figure is how much closer to the best it gets than the fixed ranking, with its 95% interval. Training makes a version of both networks."),
      versionTable(versions, PIPELINES)),
    card("Versions of the network that ranks derived features",
      note("Each figure is how much less of the features' gain it misses than a fixed order of recipes, after screening so many candidates."), versionTable(ofFeatures, FEATURES)),
  ];
}

/** By what share its regret is below the fixed ranking's. A version of an earlier release has no interval. */
function closer(scores, count) {
  const [name, own, fixed] = [`closer_at_${count}`, scores[`regret_at_${count}`], scores[`portfolio_regret_at_${count}`]];
  if (!fixed) return null;
  return { share: 1 - own / fixed, interval: `${name}_low` in scores && [scores[`${name}_low`], scores[`${name}_high`]] };
}

function inWords(found) {
  if (!found) return "–";
  const { share, interval } = found;
  return [words.gain(share), aside(interval ? interval.map(words.gain).join(" to ") : "no interval")];
}

function account(scores) {
  const verdict = (found) => (!found?.interval ? "–" : found.interval[0] > 0 ? chip("better", "good") : found.interval[1] < 0 ? chip("worse", "bad") : chip("within the noise"));
  return card("The version in use",
    table([
      ["Picks", (count) => count],
      ["Closer to the best than a fixed ranking", (count) => inWords(closer(scores, count)), "number"],
      ["Verdict", (count) => verdict(closer(scores, count))],
    ], PIPELINES.counts),
    note(`This is measured on ${scores.families ? words.counted(scores.families, "held-out family", "held-out families") : "the held-out families"} of this graph. `,
      "The README gives the same measure by cross-validation on the starter's other families. Those are more, so its intervals are narrower. Compare the intervals, and not the single figures."));
}

function byPicks(scores, signal) {
  const drawn = chart("Regret after each number of picks. The table beside it compares the two.", signal);
  const trace = ([name, prefix, hue]) => {
    const values = (ending) => PIPELINES.counts.map((count) => scores[`${prefix}regret_at_${count}${ending}`]);
    const reach = (ending) => values(ending).map((end, place) => Math.abs(end - values("")[place]) || 0);
    const error = { type: "data", array: reach("_high"), arrayminus: reach("_low"), color: colour("text"), thickness: 1 };
    return { name, type: "bar", x: PIPELINES.counts.map(String), y: values(""), error_y: error, marker: { color: colour(hue) }, hovertemplate: "%{y:.2f}<extra></extra>" };
  };
  drawn.draw(() => ({
    traces: [["Network", "", "accent"], ["Fixed ranking", "portfolio_", "table"]].map(trace),
    x: { title: PIPELINES.axis, type: "category" }, y: { title: "Regret (lower is better)", rangemode: "tozero" },
  }));
  return card("Regret, with 95% intervals", drawn, note("Regret is 0 for a task's best pipeline, and 1 for its median one."));
}

const versionTable = (versions, { counts, unit }) => table([
  ["Version", (each) => [h("code", null, each.id.slice(0, 8)), " ", each.in_use && chip("in use", "good"), each.stale && chip("stale", "bad")]],
  ...counts.map((count) => [words.counted(count, unit), (each) => inWords(closer(each.scores, count)), "number"]),
  ["Tasks", (each) => words.count(each.tasks), "number"],
  ["Trained", (each) => words.time(each.created), "number"],
], versions.toReversed(), "There is no version.");
