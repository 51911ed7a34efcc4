import { colour, h, library, put } from "./dom.js";
import { failure } from "./parts.js";

/** Plotly reads some HTML in its texts. */
export const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** An element whose `draw(traces, xAxis, yAxis)` draws or updates a chart. */
export function chart(label, signal) {
  const element = h("div", { class: "chart", role: "img", "aria-label": label });
  signal.addEventListener("abort", () => window.Plotly?.purge(element));
  element.draw = async (traces, x, y, more) => {
    try {
      await library("plotly.js");
    } catch (error) {
      return put(element, failure(error));
    }
    while (!element.isConnected && !signal.aborted) await new Promise(requestAnimationFrame);
    if (signal.aborted) return;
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
      ...more,
    };
    await Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
  };
  return element;
}
