import { at, get } from "../api.js";
import { h } from "../dom.js";
import { aside, card, copyable, exploreLink, facts, heading, patterns, row, state, taskLink } from "../parts/basics.js";
import { field } from "../parts/controls.js";
import { model as libraryModel } from "../parts/gain.js";
import { paged } from "../parts/tables.js";
import * as words from "../words.js";

const RESULTS = {
  near_best: ["Where it wins or nearly does", "It has come near the best on no task."],
  losses: ["Where it loses", "It has finished behind the median on no task."],
  failures: ["Where it fails", "It has never failed or run out of time."],
};

export default async function pipeline({ id, query, redraw }) {
  const path = at`/pipelines/${id}`;
  const [found, ...pages] = await Promise.all([
    get(path, { problem: query.get("problem") }),
    ...Object.keys(RESULTS).map((result) => get(`${path}/standings`, { result, offset: query.get(result), limit: 8 })),
  ]);
  const [model, steps] = words.modelAndSteps(found.description);
  const isInTheGraph = found.tasks > 0 || found.steps[0]?.operator !== "derived_features";
  const [wins, losses, failures] = Object.entries(RESULTS).map(([result, [title, whenEmpty]], place) =>
    card(`${title} (${words.count(pages[place].total)})`,
      paged([
        ["Task", (each) => [taskLink(each.task, each.name), h("div", null, patterns(each.patterns))], "words"],
        ["Result", (each) => (each.rank ? words.rank(each.rank, each.compared) : state(each.status)), "number"],
      ], pages[place], found.tasks ? whenEmpty : "No task has tried it yet.", result)));
  return [
    heading(model, steps),
    h("div", { class: "columns" },
      card("Steps", h("ol", { class: "steps" }, found.steps.map(step))),
      h("div", null,
        card("About",
          facts([
            ["Algorithm", words.algorithm(found.algorithm)], ["Problems", found.problems.join(", ")], ["Tried on", words.counted(found.tasks, "task")],
            ["Mean regret", words.regret(found)], ["Came from", found.source], ["Id", h("code", null, found.id)],
          ]),
          isInTheGraph && row(exploreLink("pipeline", id))),
        card("Code", found.code
          ? [found.problems.length > 1 && row(field("problem", { id: "problem", label: "Code for", value: found.problem, choices: found.problems.map((each) => [each, each]), onchange: redraw })),
            copyable(found.code.command, "command"), copyable(found.code.python, "Python"), found.estimator && [h("h2", null, "Its model"), libraryModel(found)]]
          : h("p", { class: "muted" }, "It cannot run here, so it only counts as evidence for its algorithm.")))),
    h("div", { class: "columns" }, wins, losses),
    failures,
  ];
}

function step({ phrase, needs, parameters }) {
  const settings = Object.entries(parameters).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);
  return h("li", null,
    h("strong", null, phrase), needs && h("span", { class: "muted small" }, ` if there are ${needs} columns`),
    aside(settings.join(", ")));
}
