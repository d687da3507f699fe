// The script of the service "charts", which draws Vega-Lite specifications.
import { ChartElement, type ChartHost } from "./element.ts";

const NAME = "py-agent-chart";

/** `spec` is untrusted, and may be JSON text. The element draws itself while it is on the page. */
export function chart(spec: unknown, host: ChartHost): HTMLElement {
  // Another agent on the page may have loaded its own copy of this script.
  if (!customElements.get(NAME)) customElements.define(NAME, ChartElement);
  const element = document.createElement(NAME) as ChartElement;
  element.setUp(typeof spec === "string" ? spec : JSON.stringify(spec ?? null), host);
  return element;
}
