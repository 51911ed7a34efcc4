import { at, get } from "../api.js";
import { aside, card, heading, link, state, taskLink } from "../parts/basics.js";
import { paged } from "../parts/tables.js";
import * as words from "../words.js";

const REFRESH_MILLISECONDS = 3000;

const kindOf = ({ kind, settings }) => (settings.dry_run ? "preview" : settings.refit_of ? "refit" : kind);
const scoreOf = ({ metric, score }) => (score === null ? "–" : `${words.metric(metric)} ${words.score(score)}`);

function inBrief({ settings: { budget, trials, drop, group, time } }) {
  const parts = [budget && words.seconds(budget), trials && words.counted(trials, "trial"), drop && `without ${drop.join(", ")}`, group && `groups: ${group}`, time && `time: ${time}`];
  return words.shortened(parts.filter(Boolean).join("; "), 120);
}

export default async function jobs({ query, signal, redraw }) {
  const [page, runs] = await Promise.all([
    get("/jobs", { offset: query.get("offset"), limit: 15 }),
    get("/runs", { offset: query.get("runs"), limit: 15 }),
  ]);
  if (page.items.some((job) => !job.finished)) {
    const timer = setTimeout(redraw, REFRESH_MILLISECONDS);
    signal.addEventListener("abort", () => clearTimeout(timer));
  }
  return [
    heading("Jobs", "Runs, solutions, ingestions and trainings take turns on this server."),
    card(null,
      paged([
        ["Job", (job) => [link(job.name, at`/jobs/${job.id}`, {}, { id: `job-${job.id}` }), aside(inBrief(job))], "words"],
        ["State", (job) => state(job.state)],
        ["Score", scoreOf, "number"],
        ["Kind", kindOf],
        ["Created", (job) => words.time(job.created), "number"],
      ], page, ["No job yet. ", link("Drop a table", "/"), " and press Run."])),
    card("Runs in the graph, from any machine",
      paged([
        ["Task", (run) => taskLink(run.task, run.name), "words"],
        ["Score", scoreOf, "number"],
        ["Started", (run) => words.time(run.started), "number"],
      ], runs, "No run has been written to the graph.", "runs")),
  ];
}
