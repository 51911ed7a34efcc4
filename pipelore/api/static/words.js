import { METRICS } from "../names.js";

export const PROBLEMS = ["binary", "multiclass", "regression"];
const ALGORITHMS = { lightgbm: "LightGBM", xgboost: "XGBoost", catboost: "CatBoost", mlp: "MLP", automl: "AutoML", adaboost: "AdaBoost", boosting: "other boosting", bayes: "naive Bayes", other: "other models" };
const ENDINGS = { one: "st", two: "nd", few: "rd", other: "th" };
const ordinals = new Intl.PluralRules("en", { type: "ordinal" });

const spelled = (names, name) => (Object.hasOwn(names, name) ? names[name] : name.replaceAll("_", " "));
const unlessMissing = (format) => (value, ...more) => (value == null ? "–" : format(value, ...more));

export const capitalised = (name) => `${name[0].toUpperCase()}${name.slice(1).replaceAll("_", " ")}`;
export const metric = (name) => (Object.hasOwn(METRICS, name) ? METRICS[name].label : name.replaceAll("_", " "));
export const algorithm = unlessMissing((name) => spelled(ALGORITHMS, name));
export const count = unlessMissing((value) => value.toLocaleString("en"));
export const counted = (value, noun, plural = `${noun}s`) => `${count(value)} ${value === 1 ? noun : plural}`;
export const fixed = unlessMissing((value, digits = 2) => value.toFixed(digits));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signedTo = (digits) => (value) => `${Number(value.toFixed(digits)) < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
export const signed = signedTo(2);
export const gain = (share) => `${signedTo(Math.abs(share) >= 0.0995 ? 0 : 1)(100 * share)}%`;
export const score = unlessMissing((value) => (Math.abs(value) >= 1e4 ? count(Math.round(value)) : value.toPrecision(4)));
export const span = unlessMissing((interval) => interval.map((end) => score(end)).join(" to "));
export const significant = (value) => `${Number(value.toPrecision(3))}`;
export const seconds = (value) => (value >= 10 ? `${count(Math.round(value))} s` : `${Math.max(value, 0.1).toFixed(1)} s`);
export const regret = ({ mean_regret: mean, regret_interval: interval }) => (interval ? `${fixed(mean)} (${fixed(interval[0])} to ${fixed(interval[1])})` : "–");
export const rank = (place, among) => `${place}${ENDINGS[ordinals.select(place)]} of ${among}`;
export const time = (text) => new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** A pipeline's description as its model, and what comes before that. */
export function modelAndSteps(description) {
  const [model, ...steps] = description.split(" after ");
  return [model, steps.length ? `after ${steps.join(" after ")}` : ""];
}
