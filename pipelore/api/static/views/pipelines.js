import { get, getAll } from "../api.js";
import { h } from "../dom.js";
import { current } from "../location.js";
import { card, chip, field, heading, live, paged, pipelineLink } from "../parts.js";
import * as words from "../words.js";

const ORDERS = [["", "Most wins"], ["mean_regret", "Least regret"], ["tasks", "Most tried"], ["failures", "Most failures"]];

export default async function pipelines() {
  const list = live(rows);
  const [algorithms] = await Promise.all([getAll("/nodes", { kind: "algorithm" }), list.ready]);
  const onchange = list.reload;
  return [
    heading("Pipelines", "Regret is 0 for a task's best pipeline, and 1 for one that is no better than its median."),
    card(null,
      h("div", { class: "row", role: "search" },
        field("Search", "q", { type: "search", placeholder: "A model, a step or an id", maxlength: 200, wide: true, onchange }),
        field("Algorithm", "algorithm", { choices: [["", "Any"], ...algorithms.map(({ id }) => [id, words.algorithm(id)])], onchange }),
        field("Can run here", "runnable", { choices: [["", "Either"], ["true", "Yes"], ["false", "No"]], onchange }),
        field("Order", "sort", { choices: ORDERS, onchange })),
      list),
  ];
}

async function rows() {
  const wanted = ["q", "algorithm", "runnable", "sort", "offset"].map((name) => [name, current().query.get(name)]);
  const page = await get("/pipelines", { ...Object.fromEntries(wanted), limit: 25 });
  return paged([
    ["Pipeline", (row) => [pipelineLink(row.id, row.description), !row.runnable && [" ", chip("evidence only")]], "words"],
    ["Tasks", (row) => words.count(row.tasks), "number optional"],
    ["Wins", (row) => words.count(row.wins), "number"],
    ["Failures", (row) => words.count(row.failures), "number optional"],
    ["Mean regret", (row) => words.fixed(row.mean_regret), "number"],
  ], page, "No pipeline matches.");
}
