import { at, get, getAll } from "../api.js";
import { h } from "../dom.js";
import { hrefWith } from "../location.js";
import { aside, card, chip, empty, heading, nodeLink, note, row, taskLink } from "../parts/basics.js";
import { choicesOf, field } from "../parts/controls.js";
import { bar, paged } from "../parts/tables.js";
import * as words from "../words.js";

const WIDEST_LIFT = 16; // at either end of the bars, as a factor
const VERDICTS = { helps: ["kept more often", "good"], hurts: ["kept less often", "bad"], unclear: ["unclear", "plain"] };

const effectOf = ({ interval: [low, high] }) => (low > 1 ? "helps" : high < 1 ? "hurts" : "unclear");
const onScale = (lift) => 0.5 + Math.log(Math.max(lift, 1 / WIDEST_LIFT)) / Math.log(WIDEST_LIFT) / 2;
const times = ({ lift, interval: [low, high] }) => `${words.fixed(lift, 1)} (${words.fixed(low, 1)} to ${words.fixed(high, 1)})`;

export default async function features({ query, redraw }) {
  const wanted = { recipe: query.get("recipe"), concept: query.get("concept") };
  const [page, recipes, concepts] = await Promise.all([
    get("/helps", { ...wanted, offset: query.get("offset"), limit: 15 }), getAll("/recipes"), getAll("/nodes", { kind: "concept" }),
  ]);
  const keyOf = ({ recipe, concept }) => `${recipe}:${concept}`;
  const chosen = page.items.find((each) => keyOf(each) === query.get("pair"));
  const wordings = new Map(recipes.map(({ name, wording }) => [name, wording]));
  const named = (each) => [
    h("a", { id: `pair-${keyOf(each)}`, href: hrefWith({ pair: keyOf(each), tasks: null }), "aria-current": each === chosen && "true" }, each.wording), aside(`on ${each.concept} columns`),
  ];
  return [
    heading("Which recipes help which columns",
      "A recipe derives a feature from columns A and B. Each figure is how many times as often as other features its own are kept, on columns of one kind. The surest come first."),
    h("div", { class: "with-aside" },
      card(null,
        h("div", { class: "row", role: "search" },
          field("concept", { id: "concept", label: "Kind of column", choices: choicesOf("Any", concepts.map(({ id }) => id)), onchange: redraw }),
          field("recipe", { id: "recipe", label: "Recipe", wide: true, choices: choicesOf("Any", [...wordings.keys()], (name) => wordings.get(name)), onchange: redraw })),
        paged([
          ["Recipe", named, "words"],
          ["Times as often (95%)", times, "number"],
          ["", (each) => bar(...each.interval.map(onScale), 0.5, { helps: "good", hurts: "bad", unclear: "table" }[effectOf(each)]), "drawn"],
          ["Verdict", (each) => chip(...VERDICTS[effectOf(each)])],
          ["Tasks", (each) => words.count(each.tasks), "number"],
        ], page, "A figure needs five families of tasks that screened the recipe on such columns. Solve or ingest more tasks.")),
      chosen ? await behind(chosen, query) : card("The tasks behind a figure", empty("Choose a recipe in the list."))),
  ];
}

async function behind(help, query) {
  const { recipe, concept, wording, tasks, families } = help;
  const page = await get(at`/helps/${recipe}/${concept}/tasks`, { offset: query.get("tasks"), limit: 12 });
  const section = card(`“${wording}” on ${concept} columns`,
    note(`${times(help)}, from ${words.counted(tasks, "task")} in ${words.counted(families, "family", "families")}. A gain is the share of a plain model's loss that the task's best feature of this recipe removed, on any column.`),
    paged([["Task", (each) => taskLink(each.task, each.name), "words"], ["Gain", (each) => (each.is_kept ? words.gain(each.gain) : "none kept"), "number"]], page, "These tasks have been forgotten.", "tasks"),
    row(nodeLink("Explore the recipe", "recipe", recipe, { class: "button" }), nodeLink("Explore the kind", "concept", concept, { class: "button" })));
  setTimeout(() => section.querySelector("h2").scrollIntoView({ block: "nearest" }), 50);
  return section;
}
