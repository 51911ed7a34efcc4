import { at, getAll, post } from "../api.js";
import { asText, chart } from "../charts.js";
import { colour, h } from "../dom.js";
import { href } from "../location.js";
import { action, card, chip, empty, heading, table } from "../parts.js";
import * as words from "../words.js";

const PICKS = [1, 3, 5];

export default async function learning({ signal }) {
  const versions = await getAll("/model-versions");
  const scored = versions.filter((version) => "regret" in version.scores);
  const outlet = h("div");
  const train = async () => (location.hash = href(at`/jobs/${(await post("/trainings")).id}`));
  const beside = (name) => ({ scores }) => [h("strong", null, words.fixed(scores[name])), h("span", { class: "muted" }, ` /\u00a0${words.fixed(scores[`portfolio_${name}`])}`)];
  return [
    heading("Learning",
      "Each version of the network is judged on families that no version trains on, beside a static portfolio. Regret is 0 for a task's best pipeline and 1 for its median, so lower is better."),
    scored.length ? h("div", { class: "columns" }, byVersion(scored, signal), byPicks(scored.find((each) => each.in_use) ?? scored.at(-1), signal))
      : card(null, empty("No version has been judged yet. That needs solved tasks in the held-out families.")),
    card(null,
      h("div", { class: "row" }, h("h2", { class: "wide" }, "Versions: the network's regret / the portfolio's"), action("Train a new version", train, outlet, { class: "primary" })),
      outlet,
      table([
        ["Version", (each) => [h("code", null, each.id.slice(0, 6), h("span", { class: "optional" }, each.id.slice(6))), " ", each.in_use && chip("in use", "good"), each.stale && chip("stale", "bad")]],
        ["Trained", (each) => words.time(each.created), "optional"],
        ["Tasks", (each) => words.count(each.tasks), "number optional"],
        ...PICKS.map((picks) => [words.counted(picks, "pick"), beside(`regret_at_${picks}`), "number pair"]),
      ], versions.toReversed(), "There is no version.")),
  ];
}

function bars(title, labels, values, axis, signal) {
  const drawn = chart(`${title}. The table below lists the figures.`, signal);
  const traces = [["Network", "", "accent"], ["Static portfolio", "portfolio_", "table"]].map(([name, prefix, hue]) => ({
    name, type: "bar", x: labels.map(asText), y: values(prefix), marker: { color: colour(hue) }, texttemplate: "%{y:.2f}", hoverinfo: "skip",
  }));
  drawn.draw(traces, { title: axis, type: "category" }, { title: "Held-out regret", rangemode: "tozero" }, { bargap: labels.length > 1 ? 0.3 : 0.6 });
  return card(title, drawn);
}

const byVersion = (versions, signal) =>
  bars("Each version, over 1, 3 and 5 picks", versions.map(({ id }) => id.slice(0, 6)), (prefix) => versions.map(({ scores }) => scores[`${prefix}regret`]), "Version, oldest first", signal);

const byPicks = ({ id, scores }, signal) =>
  bars(`Version ${id.slice(0, 6)}, by picks`, PICKS.map(String), (prefix) => PICKS.map((picks) => scores[`${prefix}regret_at_${picks}`]), "Pipelines tried", signal);
