import { at, download, get, getAll } from "../api.js";
import { colour, h, put } from "../dom.js";
import { action, aside, card, exploreLink, facts, folded, heading, link, note, notice, patterns, pipelineLink, row, state, taskLink } from "../parts/basics.js";
import { asText, chart, paddedRange } from "../parts/charts.js";
import { field } from "../parts/controls.js";
import { removed, taskRemoval } from "../parts/removal.js";
import { paged, table } from "../parts/tables.js";
import * as words from "../words.js";

const ROWS = 15;
const HUES = ["task", "pipeline", "pattern", "algorithm", "run", "operator", "bad", "table", "text"];
const SYMBOLS = ["circle", "diamond", "square", "triangle-up"];

export default async function task({ id, query, signal, redraw }) {
  const path = at`/tasks/${id}`;
  const [found, all, runs, jobs] = await Promise.all([
    get(path), getAll(`${path}/outcomes`), get("/runs", { task: id, offset: query.get("runs"), limit: 5 }), getAll("/jobs"),
  ]);
  const groups = Map.groupBy(all, (outcome) => outcome.protocol);
  const outcomes = groups.get(query.get("protocol")) ?? groups.values().next().value ?? [];
  const offset = Math.max(0, Number(query.get("offset")) || 0);
  const metric = outcomes.length ? words.metric(outcomes[0].metric) : "Score";
  const outlet = h("div");
  const choices = [...groups].map(([protocol, group]) => [protocol, `${group[0].source}, ${words.metric(group[0].metric)}, ${words.counted(group.length, "outcome")}`]);
  const { source, source_id: published, licence } = found.provenance;
  const onremoved = (gone) => put(page, card(null, notice(removed(gone)), link("Back to the tasks", "/tasks")));
  const page = h("div", null,
    h("div", { class: "with-aside" },
      h("div", null,
        scatter(outcomes, metric, signal),
        card("Leaderboard",
          groups.size > 1 && row(
            field("protocol", { label: "Scores compare only within one way of measuring", id: "protocol", choices, onchange: redraw })),
          paged([
            ["Rank", (outcome) => outcome.rank ?? "–", "number"],
            ["Pipeline", (outcome) => pipelineLink(outcome.pipeline, outcome.description, found.problem), "words"],
            [metric, (outcome) => (outcome.score === null ? state(outcome.status) : words.score(outcome.score)), "number"],
            ["Time", (outcome) => (outcome.seconds ? words.seconds(outcome.seconds) : "–"), "number"],
            [runs.total ? "Latest blend" : "Blend", (outcome) => (outcome.blend_weight ? words.percent(outcome.blend_weight) : ""), "number"],
          ], { items: outcomes.slice(offset, offset + ROWS), total: outcomes.length, offset, limit: ROWS }, "No outcome yet.")),
        runs.total > 0 && card("Runs", runsOf(runs, jobs))),
      h("div", null,
        card("About",
          facts([
            ["Problem", found.problem], ["Target", found.target], ["Rows", words.count(found.rows)], ["Columns", words.count(found.columns)],
            ["Family", link(found.family_name, "/tasks", { family: found.family })],
            [found.sources.length > 1 ? "Sources" : "Source", found.sources.join(", ")],
            ["Published", [source, published].filter(Boolean).join(", ")], ["Licence", licence], ["Id", h("code", null, found.id)],
          ]),
          row(exploreLink("task", id), action("Download CSV", () => download(`${path}/outcomes.csv`), outlet), taskRemoval(found, outlet, onremoved)), outlet),
        card("Similar tasks",
          table([["Task", (other) => taskLink(other.id, other.name), "words"], ["Similarity", (other) => words.fixed(other.weight), "number"]],
            found.similar, "None is known.")),
        card("Profile", profile(found)))));
  return [heading(found.name, patterns(found.patterns)), page];
}

function runsOf(page, jobs) {
  // A run of several targets has the id of its job, and then a number.
  const jobOf = (run) => jobs.find((job) => job.id === run.id.split("-")[0]);
  const featuresOf = ({ features }) => features.length > 0 && folded(words.counted(features.length, "derived feature"), false,
    facts(features.map((each) => [words.gain(each.gain), each.name])));
  return paged([
    ["Started", (run) => [jobOf(run) ? link(words.time(run.started), at`/jobs/${jobOf(run).id}`) : words.time(run.started), aside(h("code", null, run.id)), featuresOf(run)], "words"],
    ["Score", (run) => [`${words.metric(run.metric)} ${words.score(run.score)}`, run.interval && aside(words.span(run.interval))], "number"],
    ["Budget", (run) => (run.budget ? words.seconds(run.budget) : run.trials && words.counted(run.trials, "trial")), "number"],
  ], page, "", "runs");
}

function scatter(outcomes, metric, signal) {
  const timed = outcomes.filter((outcome) => outcome.score !== null && outcome.seconds > 0);
  if (!timed.length) return null;
  const drawn = chart("Each pipeline's score against its time. The leaderboard lists them too.", signal);
  const byAlgorithm = [...Map.groupBy(timed, (outcome) => words.algorithm(outcome.algorithm))].sort(([a], [b]) => a.localeCompare(b));
  const traces = () => byAlgorithm.map(([name, group], place) => ({
    name: asText(name), x: group.map((each) => each.seconds), y: group.map((each) => each.score), mode: "markers",
    marker: { size: 9, color: colour(HUES[place % HUES.length]), symbol: SYMBOLS[place % SYMBOLS.length] },
    text: group.map((each) => asText(words.modelAndSteps(each.description)[0])), hovertemplate: "%{text}<br>%{y:.5g} in %{x:.3g} s<extra></extra>",
  }));
  // One hopeless pipeline must not flatten all the others.
  const [best, usual] = [timed[0].score, timed[Math.floor(0.75 * (timed.length - 1))].score];
  const edge = best + 3 * (usual - best);
  const beyond = best === usual ? 0 : timed.filter((each) => Math.abs(each.score - best) > Math.abs(edge - best)).length;
  const range = beyond ? [best - 0.06 * (edge - best), edge].sort((a, b) => a - b) : paddedRange(timed.map((each) => each.score));
  const logs = timed.map((each) => Math.log10(each.seconds));
  const times = [Math.min(...logs) - 0.35, Math.max(...logs) + 0.35];
  const direction = timed[0].higher_is_better ? "higher" : "lower";
  drawn.draw(() => ({
    traces: traces(), x: { title: "Seconds", type: "log", dtick: "D2", tickformat: "~r", range: times }, y: { title: `${metric} (${direction} is better)`, range },
  }));
  return card("Score against time", drawn, beyond > 0 && note(`${words.counted(beyond, "far worse pipeline is", "far worse pipelines are")} off the chart.`));
}

function profile({ profile: fields, features }) {
  const probes = ["linear", "neighbours", "kernel", "stumps", "trees"].filter((name) => `probe_${name}` in fields);
  const listed = (title, entries) => entries.length > 0 && folded(`${title} (${entries.length})`, false, facts(entries));
  return [
    probes.length > 0 && [
      note("Each cheap probe's loss, as a share of a constant guess's."),
      facts(probes.map((name) => [name, words.percent(Math.exp(fields[`probe_${name}`]))])),
    ],
    listed("Every field", Object.entries(fields).map(([name, value]) => [name.replaceAll("_", " "), words.fixed(value, 3)])),
    listed("Features", Object.entries(features).map(([name, kind]) => [kind, name])),
    !Object.keys(fields).length && h("p", { class: "muted" }, "This task came with no meta-features."),
  ];
}
