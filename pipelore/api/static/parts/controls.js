// Controls that keep their values in the address, so that what a form shows is what it sends.

import { CONTROLS } from "../../names.js";
import { h, put } from "../dom.js";
import { current, remember } from "../location.js";

const LIST_SEPARATOR = "; ";
const PAUSE_MILLISECONDS = 400;

export const valuesOf = (name) => current().query.getAll(name);

/** The address's values of these fields, as a request takes them. */
export const settings = (names = [...current().query.keys()]) => Object.fromEntries(names.map((name) => [name, valuesOf(name)]));

/** A labelled control. `choices` are [value, text], and `many` takes several values between semicolons. `show()` reads the address again. */
export function field(name, { label = CONTROLS[name], choices, many, onchange, wide, value = "", ...attributes } = {}) {
  const control = h(choices ? "select" : "input", { name, ...attributes });
  const element = h("label", { class: wide && "wide" }, h("span", null, label), control);
  element.show = (offered = choices) => {
    const given = (many ? valuesOf(name).join(LIST_SEPARATOR) : valuesOf(name)[0]) ?? value;
    if ((choices = offered)) {
      // A value that is not on offer is shown all the same, since it would be sent.
      const other = given && !choices.some(([each]) => each === given) ? [[given, given]] : [];
      put(control, [...choices, ...other].map(([each, text]) => h("option", { value: each }, text)));
    }
    if (control !== document.activeElement || choices) control.value = given;
    if (choices && control.selectedIndex < 0) control.selectedIndex = 0;
  };
  control.addEventListener("input", () => {
    const [before, ...others] = many ? [] : valuesOf(name);
    const typed = many ? control.value.split(LIST_SEPARATOR.trim()).map((each) => each.trim()) : [control.value, ...others];
    remember({ [name]: typed, offset: null });
    onchange?.(before);
  });
  element.show();
  return element;
}

export function toggle(name, { label = CONTROLS[name], onchange } = {}) {
  const box = h("input", { type: "checkbox", name });
  box.addEventListener("change", () => {
    remember({ [name]: box.checked ? "true" : null });
    onchange?.();
  });
  const element = Object.assign(h("label", { class: "tick" }, box, label), { show: () => (box.checked = valuesOf(name)[0] === "true") });
  element.show();
  return element;
}

/** A box for each of the names that `show(names)` offers. The first `skipped` values in the address belong to another control. */
export function ticks(name, { label = CONTROLS[name], skipped = 0, onchange } = {}) {
  const element = h("fieldset", { class: "ticks" });
  let shown = null;
  element.show = (names = []) => {
    const ticked = valuesOf(name).slice(skipped);
    const all = [...new Set([...names, ...ticked])];
    if (JSON.stringify(all) !== shown) {
      put(element, h("legend", null, label), all.map((each) => h("label", { class: "tick" }, h("input", { type: "checkbox", value: each }), each)));
      shown = JSON.stringify(all);
    }
    for (const box of element.elements) box.checked = ticked.includes(box.value);
    element.hidden = !all.length;
  };
  element.addEventListener("change", () => {
    remember({ [name]: [...valuesOf(name).slice(0, skipped), ...[...element.elements].filter((box) => box.checked).map((box) => box.value)] });
    onchange?.();
  });
  element.show();
  return element;
}

/** Whether the controls within `element` are filled in rightly. If not, the first that is wrong says why. */
export function isValid(element) {
  const wrong = [...element.querySelectorAll("input, select")].find((control) => !control.validity.valid && !control.closest("[hidden]"));
  wrong?.closest("details")?.setAttribute("open", "");
  wrong?.reportValidity();
  return !wrong;
}

/** Do `work` once typing has paused. `settled()` does any that is waiting at once, and gives the latest result. */
export function afterAPause(work, signal) {
  let [timer, latest] = [null, null];
  const now = () => {
    clearTimeout(timer);
    timer = null;
    return (latest = signal.aborted ? null : work());
  };
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(now, PAUSE_MILLISECONDS);
  };
  return Object.assign(later, { now, settled: () => (timer ? now() : latest) });
}

export const readingFields = (onchange) => [
  field("sheet", { onchange }), field("encoding", { placeholder: "UTF-8", onchange }), field("header_rows", { type: "number", min: 0, onchange }),
];

export const choicesOf = (first, names, spell = String) => [["", first], ...names.map((name) => [name, spell(name)])];
