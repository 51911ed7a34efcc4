import { colour, h, library, put } from "../dom.js";
import { failure } from "./basics.js";

/** Plotly reads some HTML in its texts. */
export const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** The range of an axis. Plotly would put a lone value in the middle of a range of 2, whatever its size. */
export function paddedRange(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const padding = 0.08 * (high - low) || 0.05 * Math.abs(high) || 0.05;
  return [low - padding, high + padding];
}

/** An element whose `draw(figure)` draws or updates a chart. `figure()` gives `traces` and the axes `x` and `y`, and is asked again for another theme. */
export function chart(label, signal) {
  const element = h("div", { class: "chart", role: "img", "aria-label": label });
  signal.addEventListener("abort", () => window.Plotly?.purge(element));
  let latest;
  addEventListener("themechange", () => latest && element.draw(latest), { signal });
  element.draw = async (figure) => {
    latest = figure;
    try {
      await library("plotly.js");
    } catch (error) {
      return put(element, failure(error));
    }
    while (!element.isConnected && !signal.aborted) await new Promise(requestAnimationFrame);
    if (signal.aborted) return;
    const { traces, x, y } = latest();
    const axis = ({ title, ...rest }) => ({
      title: { text: asText(title), standoff: 8 }, gridcolor: colour("line"), zeroline: false, automargin: true, fixedrange: true, ...rest,
    });
    const layout = {
      xaxis: axis(x),
      yaxis: axis(y),
      margin: { l: 10, r: 10, t: 10, b: 10 },
      font: { color: colour("muted"), family: "system-ui, sans-serif" },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
      hovermode: "closest",
    };
    await Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
  };
  return element;
}
