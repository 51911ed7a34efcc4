import { put } from "./dom.js";
import { current } from "./location.js";
import { empty, heading, live } from "./parts/basics.js";
import explore from "./views/explore.js";
import features from "./views/features.js";
import heatmap from "./views/heatmap.js";
import ingest from "./views/ingest.js";
import job from "./views/job.js";
import jobs from "./views/jobs.js";
import learning from "./views/learning.js";
import model from "./views/model.js";
import pipeline from "./views/pipeline.js";
import pipelines from "./views/pipelines.js";
import recommend from "./views/recommend.js";
import solve from "./views/solve.js";
import task from "./views/task.js";
import tasks from "./views/tasks.js";

// By the first part of the path: the view of the whole, and that of one id.
const VIEWS = new Map(Object.entries({
  "": [recommend], solve: [solve], jobs: [jobs, job], models: [null, model], ingest: [ingest], explore: [explore],
  tasks: [tasks, task], pipelines: [pipelines, pipeline], heatmap: [heatmap], features: [features], learning: [learning],
}));
// The link at the top under which a page belongs, if it has none of its own.
const PARENTS = new Map([["solve", ""], ["models", "jobs"]]);
const unknown = async () => [heading("No such page"), empty("Choose one from the top.")];

const main = document.querySelector("main");
let shown = null;

async function show({ isRedraw = false } = {}) {
  const { path, query } = current();
  const [, section = "", id] = path.split("/");
  const view = VIEWS.get(section)?.[id ? 1 : 0] ?? unknown;
  const isSamePage = shown?.path === path;
  const hadFocus = main.contains(document.activeElement) && document.activeElement;
  if (isSamePage && shown.update && !isRedraw) return shown.update(query);

  shown?.leaving.abort();
  const isFirst = !shown;
  const own = (shown = { path, leaving: new AbortController() });
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#/${PARENTS.get(section) ?? section}` ? "page" : null;
  }
  const page = live(async () => view({
    id: id && decodeURIComponent(id),
    query,
    signal: own.leaving.signal,
    redraw: () => show({ isRedraw: true }),
    // A view may take over changes of its own query, so as not to be drawn anew.
    onQuery: (update) => (own.update = update),
  }));
  if (!isSamePage) put(main, page);
  await page.ready;
  if (shown !== own) return;
  document.title = `${page.querySelector("h1")?.textContent ?? "Error"} · Pipelore`;
  if (isSamePage) {
    const lefts = [...main.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
    put(main, page);
    main.querySelectorAll(".scroll").forEach((each, place) => (each.scrollLeft = lefts[place] ?? 0));
    const again = hadFocus && (document.getElementById(hadFocus.id) ?? main);
    if (again) again.focus({ preventScroll: true });
    if (!isRedraw && hadFocus && hadFocus.closest(".pager")) again.closest(".card")?.scrollIntoView();
  } else {
    scrollTo(0, history.state?.scrolled ?? 0);
    if (!isFirst) main.focus({ preventScroll: true });
  }
}

const system = matchMedia("(prefers-color-scheme: dark)");
const themeButton = document.getElementById("theme");

function setTheme() {
  const theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = theme === "dark" ? "Light theme" : "Dark theme";
  // Charts hold their colours, so they listen for this.
  dispatchEvent(new Event("themechange"));
}

themeButton.addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  setTheme();
});
document.getElementById("skip").addEventListener("click", () => main.focus());
system.addEventListener("change", setTheme);
addEventListener("hashchange", () => show());
// So that Back returns to the same place.
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), { capture: true });
setTheme();
show();
