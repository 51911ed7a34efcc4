// Remove a task or a batch from the graph, after asking.

import { at, remove } from "../api.js";
import * as words from "../words.js";
import { action, confirmed } from "./basics.js";

const FOR_GOOD = "It cannot be undone, and later recommendations will not draw on it.";

const removal = (text, question, consequence, path, outlet, onremoved, label) => action(text, async () => {
  if (await confirmed(question, `${consequence} ${FOR_GOOD}`, "Remove")) onremoved(await remove(path));
}, outlet, { "aria-label": label });

export const taskRemoval = ({ id, name, outcomes }, outlet, onremoved) =>
  removal("Remove the task", `Remove “${name}”?`, `This removes its ${words.counted(outcomes, "outcome")}, its runs and its derived features.`, at`/tasks/${id}`, outlet, onremoved);

export const batchRemoval = (source, outlet, onremoved) =>
  removal("Remove the batch", `Remove the batch “${source}”?`, "This removes its outcomes, and the tasks that have no others.", at`/sources?name=${source}`, outlet, onremoved, `Remove the batch ${source}`);

export const removed = ({ tasks, outcomes, stale_versions: stale }) =>
  `Removed ${words.counted(tasks, "task")} and ${words.counted(outcomes, "outcome")}.${stale.length ? " A version of the network had learned from them, so train a new one under Learning." : ""}`;
