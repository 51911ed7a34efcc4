import { get, getAll } from "../api.js";
import { h } from "../dom.js";
import { current } from "../location.js";
import { card, chip, heading, live, pipelineLink } from "../parts/basics.js";
import { field } from "../parts/controls.js";
import { bar, paged } from "../parts/tables.js";
import * as words from "../words.js";

const ORDERS = [["", "Most wins"], ["mean_regret", "Least regret"], ["tasks", "Most tried"], ["failures", "Most failures"]];

export default async function pipelines() {
  const list = live(rows);
  const [algorithms] = await Promise.all([getAll("/nodes", { kind: "algorithm" }), list.ready]);
  const onchange = list.reload;
  return [
    heading("Pipelines", "Regret is 0 for a task's best pipeline, and 1 for one that is no better than its median. “Least regret” goes by the upper end of its 95% interval, so a few lucky tasks do not lead."),
    card(null,
      h("div", { class: "row", role: "search" },
        field("q", { label: "Search", type: "search", placeholder: "A model, a step or an id", maxlength: 200, wide: true, onchange }),
        field("algorithm", { label: "Algorithm", choices: [["", "Any"], ...algorithms.map(({ id }) => [id, words.algorithm(id)])], onchange }),
        field("runnable", { label: "Can run here", choices: [["", "Either"], ["true", "Yes"], ["false", "No"]], onchange }),
        field("sort", { label: "Order", choices: ORDERS, onchange })),
      list),
  ];
}

async function rows() {
  const wanted = ["q", "algorithm", "runnable", "sort", "offset"].map((name) => [name, current().query.get(name)]);
  const page = await get("/pipelines", { ...Object.fromEntries(wanted), limit: 25 });
  return paged([
    ["Pipeline", (row) => [pipelineLink(row.id, row.description), !row.runnable && [" ", chip("evidence only")]], "words"],
    ["Tasks", (row) => words.count(row.tasks), "number"],
    ["Wins", (row) => words.count(row.wins), "number"],
    ["Failures", (row) => words.count(row.failures), "number"],
    ["Mean regret (95%)", words.regret, "number"],
    ["", (row) => row.regret_interval && bar(...row.regret_interval, 0, "accent"), "drawn"],
  ], page, "No pipeline matches.");
}
