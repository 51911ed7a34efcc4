import { at, get } from "../api.js";
import { h } from "../dom.js";
import { href } from "../location.js";
import { card, heading, paged, state, taskLink } from "../parts.js";
import * as words from "../words.js";

const REFRESH_MILLISECONDS = 3000;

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
        ["Job", (job) => h("a", { id: `job-${job.id}`, href: href(at`/jobs/${job.id}`) }, job.name), "words"],
        ["Kind", (job) => job.kind],
        ["State", (job) => state(job.state)],
        ["Created", (job) => words.time(job.created), "optional"],
      ], page, ["No job yet. ", h("a", { href: "#/" }, "Drop a table"), " and press Run."])),
    card("Runs in the graph, from any machine",
      paged([
        ["Task", (run) => taskLink(run.task, run.name), "words"],
        ["Metric", (run) => words.metric(run.metric)],
        ["Score", (run) => words.score(run.score), "number"],
        ["Started", (run) => words.time(run.started), "optional"],
      ], runs, "No run has been written to the graph.", "runs")),
  ];
}
