import { get, post } from "../api.js";
import { h, put } from "../dom.js";
import { current, recall, remember } from "../location.js";
import { action, card, failure, finding, heading, link, loading, note, notice, patterns, row } from "../parts/basics.js";
import { afterAPause, field, isValid, settings } from "../parts/controls.js";
import { derivedFeatures } from "../parts/features.js";
import { dropZone, filesOf, keepFiles, only } from "../parts/files.js";
import { expectedGain, gainInBrief, model as libraryModel } from "../parts/gain.js";
import { askedAgain, leftovers } from "../parts/leftovers.js";
import { linksToConfirm } from "../parts/links.js";
import { startJob } from "../parts/starting.js";
import { FIELDS, OF_THE_RUN, READING, keepWhatApplies, taskForm } from "../parts/task_form.js";
import { why } from "../parts/why.js";
import * as words from "../words.js";

const FORMATS = "CSV, TSV, Parquet, Feather, JSON lines, Excel or ARFF, also compressed, or in a zip with its pictures";
const OF_THE_PAGE = ["pick", "needs"];
const ONLY_FOR_RUNS = [...OF_THE_RUN, "budget", "pipeline", "no_write", "validation_sheet", "test_sheet"];

const without = (names) => settings([...current().query.keys()].filter((name) => !names.includes(name)));

export default async function recommend({ signal }) {
  const files = filesOf("/");
  if (files.file && !current().query.size) recall();
  const stats = await get("/stats");
  const [outlet, remarks, links, result] = [h("div"), h("div"), h("div"), h("div")];
  let [turn, picks] = [0, []];

  /** Read the table if need be, and then recommend for it. Whatever was asked before is dropped. */
  async function refresh(isToRead) {
    const own = ++turn;
    const isLatest = () => own === turn && !signal.aborted;
    others.show();
    try {
      if (isToRead) {
        const table = await columnsOf(files);
        if (!isLatest()) return;
        [isUnread, picks] = [false, []];
        form.show(table);
      }
      put(remarks);
      if (!form.target.value) return put(result);
      if (!result.hasChildNodes()) put(result, loading("Profiling the table"));
      result.ariaBusy = "true";
      const found = await post("/recommendations", { ...without([...OF_THE_PAGE, ...ONLY_FOR_RUNS]), ...only(files, ["file", "related", "pictures"]) });
      if (!isLatest()) return;
      picks = found.recommendations;
      put(links, found.task.links.length > 0 && linksToConfirm(found.task));
      put(result, recommendations(found, (place) => put(runPick, `Run only pick ${place + 1}`)));
    } catch (error) {
      if (!isLatest()) return;
      picks = [];
      [links, result].forEach((each) => put(each));
      put(remarks, failure(error), isUnread && /\.zip$/i.test(files.file[0].name) && asCompetition(files));
      if (isUnread) form.openReading();
    } finally {
      if (isLatest()) [result.ariaBusy, runPick.hidden] = [null, !picks.length];
    }
  }
  let isUnread = true;
  const update = afterAPause(() => refresh(isUnread), signal);
  const form = taskForm(files, { onchange: update, onreading: () => {
    turn++; // an answer that is on its way is for the table as it was read before
    isUnread = true;
    update();
  } });
  const others = leftovers([...FIELDS, ...OF_THE_PAGE], files, update);

  async function choose(before) {
    const said = before && before[0].name !== files.file[0].name ? await forAnotherTable(files) : null;
    if (signal.aborted) return;
    put(outlet, said && notice(said));
    [body.hidden, isUnread] = [false, true];
    put(result);
    form.show();
    form.target.focus();
    update.now();
  }

  async function start(isOnePick) {
    others.check();
    if (isOnePick || files.related?.length) await update.settled();
    if (!isValid(body) || (isOnePick && !picks.length)) return;
    const pipeline = isOnePick ? { pipeline: (picks[current().query.get("pick")] ?? picks[0]).pipeline } : {};
    await startJob("/runs", { ...without(OF_THE_PAGE), budget: budget.control.value, ...pipeline }, files);
  }
  const budget = field("budget", { type: "number", min: 1, max: 86400, step: "any", value: current().query.has("trials") ? "" : "30" });
  const runPick = action("", () => start(true), outlet, { hidden: true });
  const body = h("div", { hidden: !files.file }, form, others,
    h("div", { class: "row run" }, budget, action("Run", () => start(false), outlet, { class: "primary" }), runPick), outlet, remarks, links);
  const hint = () => askedAgain() ?? FORMATS;
  const zone = dropZone(files, { label: "Table", invitation: "Drop a table here, or choose a file", hint, onchange: choose });
  if (files.file) update.now();

  const known = stats.tasks
    ? `Its profile is compared with the nearest ones among ${words.counted(stats.tasks, "past task")}, which have ${words.counted(stats.outcomes, "measured outcome")} in all.`
    : "The graph is empty, so the first list will be the catalog's default order.";
  return [
    heading("Which pipelines suit your table?", known, " Nothing is remembered until you press Run. You can also ", link("solve a competition's zip", "/solve"), "."),
    card(null, zone, body), result,
  ];
}

const columnsOf = (files, names = READING) => post("/columns", { ...only(files, ["file", "pictures"]), ...settings(names) });

/** Keep the choices that still apply. Gives a sentence on those that do not. */
async function forAnotherTable(files) {
  // The sheet, the encoding or the kinds of the last file may not fit this one.
  for (const names of [READING, READING.slice(1), []]) {
    const table = await columnsOf(files, names).catch(() => null);
    if (!table) continue;
    if (!names.length) remember({ sheet: null, encoding: null, header_rows: null });
    const gone = keepWhatApplies(table, files.related?.length > 0);
    return gone.length > 0 && `This table has no ${gone.map((name) => `“${name}”`).join(" or ")}, so what was set for that is cleared.`;
  }
}

const asCompetition = ({ file }) =>
  h("p", null, link("Solve it as a competition", "/solve", {}, { class: "button", onclick: () => keepFiles("/solve", { file }) }));

function recommendations(found, onpick) {
  const { task } = found;
  const [drawing, code] = [h("div"), h("div")];
  const buttons = found.recommendations.map((each, place) => pickButton(each, place, () => {
    remember({ pick: place || null });
    select(place);
  }));

  function select(place) {
    onpick(place);
    buttons.forEach((button, other) => (button.ariaPressed = `${other === place}`));
    const pick = found.recommendations[place];
    put(drawing, expectedGain(found, pick), why(found, place));
    put(code, pick.estimator && card("Its model", libraryModel(pick)));
  }
  select(buttons[current().query.get("pick")] ? Number(current().query.get("pick")) : 0);

  const positive = task.positive === null ? "" : `, positive class “${task.positive}”`;
  return [
    card(`${task.name}: ${task.problem}${positive}, judged by ${words.metric(task.metric)}`,
      row(patterns(task.patterns)), found.findings.map(finding), found.notices.map(notice),
      note("Run chooses its own trials within the budget, so it may not try every pick below.")),
    h("div", { class: "picks-and-why" },
      card("Most worth trying", buttons, note("Each is the best addition to those above it, so it may gain less on its own.")),
      h("div", null, card("Why", drawing), code)),
    found.features.length > 0 && card("Derived features to try", derivedFeatures(found.features, "Past gain")),
  ];
}

function pickButton(recommendation, place, onclick) {
  const [model, steps] = words.modelAndSteps(recommendation.summary);
  const { estimator } = recommendation;
  const gain = gainInBrief(recommendation);
  const risk = recommendation.failure_chance >= 0.05 && `, ${words.percent(recommendation.failure_chance)} likely to fail`;
  return h("button", { class: "pick", onclick },
    h("b", null, place + 1), h("strong", null, model),
    estimator && h("span", { class: "small" }, estimator.is_own && "Pipelore's own ", h("code", null, estimator.brief)),
    steps && h("span", { class: "muted small" }, steps),
    gain && h("strong", { class: "small" }, gain),
    h("span", { class: "small" }, `About ${words.seconds(recommendation.expected_seconds)} of CPU`, risk));
}
