// How related tables are linked to the main one, for the user to confirm.

import { h } from "../dom.js";
import { bullets, note } from "./basics.js";
import { layered } from "./diagram.js";

// A user confirms the same links only once.
const confirmed = new Set();

export function linksToConfirm({ name, links, cutoffs }) {
  const key = JSON.stringify([links, cutoffs]);
  const box = h("input", { type: "checkbox", required: true, checked: confirmed.has(key), onchange: () => confirmed[box.checked ? "add" : "delete"](key) });
  const direct = [...new Set(links.filter((link) => link.other === null).map((link) => link.table))];
  const further = [...new Set(links.flatMap((link) => [link.table, link.other]))].filter((table) => table !== null && !direct.includes(table));
  const boxOf = (table, nearer) => {
    const own = links.filter((link) => (link.table === table && nearer.includes(link.other)) || (link.other === table && nearer.includes(link.table)));
    const detail = own.map((link) => (link.table === table ? `${link.column} = ${link.other_column}` : `${link.other_column} = ${link.column}`)).join(", ");
    return { key: table, from: own.map((link) => (link.table === table ? link.other : link.table)), hue: "task", title: table, detail };
  };
  return [
    h("h2", null, "How the tables are linked"),
    layered("Links between the tables", [
      ["Your table", [{ key: null, hue: "table", title: name }]],
      ["Linked to it", direct.map((table) => boxOf(table, [null]))],
      ["Linked to those", further.map((table) => boxOf(table, direct))],
    ]),
    bullets([
      ...links.map((link) => `Link: ${link.table}.${link.column}=${link.other === null ? "" : `${link.other}.`}${link.other_column}`),
      ...cutoffs.map((cutoff) => `Cutoff: ${cutoff}`),
    ]),
    note(cutoffs.length ? "A related row is read only if it comes before its cutoff. " : "There is no cutoff, so every related row is read. ",
      "To change any of this, write it in the same way under “Links” or “Cutoffs”."),
    h("label", { class: "tick" }, box, "These links are right"),
  ];
}
