import { at, get } from "../api.js";
import { h } from "../dom.js";
import { card, copyable, exploreLink, facts, heading, paged, patterns, state, taskLink } from "../parts.js";
import * as words from "../words.js";
import { model as libraryModel } from "./gain.js";

const RESULTS = {
  near_best: ["Where it wins or nearly does", "It has come near the best on no task."],
  losses: ["Where it loses", "It has finished behind the median on no task."],
  failures: ["Where it fails", "It has never failed or run out of time."],
};

export default async function pipeline({ id, query }) {
  const path = at`/pipelines/${id}`;
  const [found, ...pages] = await Promise.all([
    get(path),
    ...Object.keys(RESULTS).map((result) => get(`${path}/standings`, { result, offset: query.get(result), limit: 8 })),
  ]);
  const [model, steps] = words.modelAndSteps(found.description);
  const isInTheGraph = found.tasks > 0 || found.steps[0]?.operator !== "derived_features";
  const [wins, losses, failures] = Object.entries(RESULTS).map(([result, [title, whenEmpty]], place) =>
    card(`${title} (${words.count(pages[place].total)})`,
      paged([
        ["Task", (row) => [taskLink(row.task, row.name), h("div", null, patterns(row.patterns))], "words"],
        ["Result", (row) => (row.rank ? words.rank(row.rank, row.compared) : state(row.status)), "number"],
      ], pages[place], found.tasks ? whenEmpty : "No task has tried it yet.", result)));
  return [
    heading(model, steps),
    h("div", { class: "columns" },
      card("Steps", h("ol", { class: "steps" }, found.steps.map(step))),
      h("div", null,
        card("About",
          facts([
            ["Algorithm", words.algorithm(found.algorithm)], ["Problems", found.problems.join(", ")], ["Tried on", words.counted(found.tasks, "task")],
            ["Mean regret", words.fixed(found.mean_regret)], ["Came from", found.source], ["Id", h("code", null, found.id)],
          ]),
          isInTheGraph && h("div", { class: "row" }, exploreLink("pipeline", id))),
        card("Code", found.code
          ? [copyable(found.code.command, "command"), copyable(found.code.python, "Python"), found.estimator && [h("h2", null, "Its model"), libraryModel(found)]]
          : h("p", { class: "muted" }, "It cannot run here, so it only counts as evidence for its algorithm.")))),
    h("div", { class: "columns" }, wins, losses),
    failures,
  ];
}

function step({ phrase, needs, parameters }) {
  const settings = Object.entries(parameters).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);
  return h("li", null,
    h("strong", null, phrase), needs && h("span", { class: "muted small" }, ` if there are ${needs} columns`),
    h("div", { class: "muted small" }, settings.join(", ")));
}
