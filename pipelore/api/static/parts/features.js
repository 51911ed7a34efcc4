// Derived features with their gains, and why each was tried: its columns, their concepts, its recipe, and past tasks.

import { at } from "../api.js";
import { h, put } from "../dom.js";
import { href } from "../location.js";
import * as words from "../words.js";
import { aside, inExplorer, note } from "./basics.js";
import { layered } from "./diagram.js";
import { provenance } from "./gain.js";
import { table } from "./tables.js";

const MOST_CONCEPTS = 2;

/** `gainTitle` says whose gain it is: the run's own, or that on past tasks. */
export function derivedFeatures(features, gainTitle) {
  const drawing = h("div", { "aria-live": "polite" });
  const buttons = new Map(features.map((each) => [each, h("button", { class: "choice", onclick: () => select(each) }, each.name)]));
  function select(feature) {
    buttons.forEach((button, each) => (button.ariaPressed = `${each === feature}`));
    put(drawing, h("h3", null, `Why “${feature.name}”`), whyFeature(feature));
  }
  select(features[0]);
  return h("div", { class: "picks-and-why" },
    h("div", null,
      table([
        ["Feature", (each) => [buttons.get(each), each.case && aside(`for ${each.case.replaceAll("_", " ")}`)], "words"],
        [gainTitle, (each) => words.gain(each.gain), "number"],
      ], features),
      note("A gain is the share of a plain model's loss that the feature removes by itself.")),
    drawing);
}

function whyFeature({ inputs = [], columns, recipe, evidence }) {
  const read = inputs.length ? inputs : columns.map((column) => ({ column, concepts: [] }));
  const conceptsOf = (input) => input.concepts.slice(0, MOST_CONCEPTS);
  const concepts = [...new Set(read.flatMap(conceptsOf))];
  const keyOf = ({ column }) => `column:${column}`;
  return [
    layered("Evidence for the feature", [
      ["Your columns", read.map((each) => ({ key: keyOf(each), hue: "column", title: each.column }))],
      ["What they seem to be", concepts.map((name) => (
        { key: name, from: read.filter((each) => conceptsOf(each).includes(name)).map(keyOf), hue: "concept", title: name, href: inExplorer("concept", name) }))],
      ["Recipe", [{ key: "recipe", from: concepts.length ? concepts : read.map(keyOf), hue: "recipe", title: recipe.replaceAll("_", " "), href: href("/features", { recipe }) }]],
      ["Where it helped", evidence.map((cited) => ({
        from: ["recipe"], hue: cited.own ? "table" : "task", title: cited.name, href: href(at`/tasks/${cited.task}`),
        detail: `${cited.same_columns ? "this feature" : "its recipe"}: ${words.gain(cited.gain)}`,
      }))],
    ]),
    evidence.filter((cited) => cited.own).map((cited) => note(`${cited.name} is yours, and was measured ${provenance(cited)}.`)),
    !evidence.length && note("No past task speaks for it."),
  ];
}
