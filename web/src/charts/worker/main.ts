// The charts' worker: answers each of the page's requests with a frame, or with why there is none.
import { ChartError, type Reply, type Request } from "../protocol.ts";
import { Chart } from "./chart.ts";

/** Each holds its data and a canvas. The page draws an older one anew when it is next used. */
const MOST_KEPT = 8;
/** By id, the most recently used last. */
const charts = new Map<number, Chart>();

async function answer({ id, draw, ...changes }: Request): Promise<Reply> {
  let chart = charts.get(id);
  charts.delete(id);
  try {
    if (draw) chart = await Chart.draw(draw.spec, draw);
    if (!chart) return {};
    const frame = await chart.update(changes);
    charts.set(id, chart);
    for (const old of [...charts.keys()].slice(0, -MOST_KEPT)) charts.delete(old);
    return { frame };
  } catch (error) {
    const problem = error instanceof ChartError ? error.problem : "chartFailed";
    return { failure: { problem, reason: String(error).slice(0, 500) } };
  }
}

self.onmessage = ({ ports }) => {
  self.onmessage = null;
  const port = ports[0] as MessagePort;
  port.onmessage = async ({ data }) => {
    const reply = await answer(data);
    port.postMessage(reply, reply.frame?.bitmap ? [reply.frame.bitmap] : []);
  };
  port.postMessage({});
};
