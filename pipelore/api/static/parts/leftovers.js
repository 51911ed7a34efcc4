// What a job that is being started again had, and its form has no control for.

import { h, put } from "../dom.js";
import { current, remember } from "../location.js";
import { settings } from "./controls.js";
import { labelOf } from "./starting.js";

/** The names of the files that the address asks for in this field. */
const neededFiles = (field) =>
  current().query.getAll("needs").filter((each) => each.startsWith(`${field}:`)).map((each) => each.slice(field.length + 1));

/** A drop zone's hint, if the address asks for its files. */
export const askedAgain = () => (neededFiles("file").length ? `Choose ${neededFiles("file").join(", ")} again. Its settings are kept.` : null);

/** Lists the settings that are not `known`, and the files that are still to be chosen. `check()` throws while any is. */
export function leftovers(known, files, onchange) {
  const element = h("div");
  const lacking = () => current().query.getAll("needs").filter((each) => {
    const field = each.split(":")[0];
    return field !== "file" && (files[field]?.length ?? 0) < neededFiles(field).length;
  });
  const removal = (text, changes) => h("button", { type: "button", class: "chip plain", "aria-label": `Remove ${text}`, onclick: () => {
    remember(changes);
    element.show();
    onchange?.();
  } }, `${text} ×`);
  element.show = () => {
    const others = Object.entries(settings()).filter(([name]) => ![...known, "needs"].includes(name));
    const needs = current().query.getAll("needs");
    put(element,
      others.length > 0 && h("p", { class: "small chips" }, "Also set:", others.map(([name, values]) => removal(`${labelOf(name)}: ${values.join(", ")}`, { [name]: null }))),
      lacking().length > 0 && h("p", { class: "notice chips" }, "The earlier job had these files too. Choose them again, or remove them here:",
        lacking().map((each) => removal(each.replace(/^(\w+):/, (_, field) => `${labelOf(field)}: `), { needs: needs.filter((other) => other !== each) }))));
  };
  element.check = () => {
    if (lacking().length) throw new Error("Choose the files that the earlier job had, or remove them from the list.");
  };
  element.show();
  return element;
}
