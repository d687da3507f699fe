// Starts the worker that searches by meaning. It ends with this one.
import { inflate } from "../boot/pack.ts";
import { Channel } from "../channel.ts";
import type { EmbedderApi, Files } from "../embedder/main.ts";

export class Embedder {
  #worker?: Worker;
  #channel!: Channel<EmbedderApi>;

  constructor(private asset: (role: string) => Promise<Blob>) {}

  /** `json` has the roles of the pieces of each of the site's own files. */
  async start(json: string) {
    this.#worker?.terminate();
    const roles: Record<string, string[]> = { wasm: ["onnxruntime"], ...JSON.parse(json) };
    const pieces = Object.entries(roles).map(async ([name, each]) => [
      name,
      await Promise.all(each.map(this.asset)),
    ]);
    const [script, files] = await Promise.all([
      this.asset("embedder").then(inflate),
      Promise.all(pieces),
    ]);
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    this.#worker = new Worker(url, { name: "py-agent-embedder" });
    const channel = new Channel<EmbedderApi>(this.#worker, {});
    this.#channel = channel;
    this.#worker.onerror = (event) => {
      event.preventDefault();
      channel.close(new Error(event.message || "The browser refused a worker."));
    };
    await channel.call("start", Object.fromEntries(files) as Files).finally(() => {
      URL.revokeObjectURL(url);
    });
  }

  nearest(query: string, count: number) {
    return this.#channel.call("nearest", query, count);
  }
}
