// Starts the worker that searches by meaning. It ends with this one.
import { inflate } from "../boot/pack.ts";
import { Channel } from "../channel.ts";
import type { EmbedderApi } from "../embedder/main.ts";

export class Embedder {
  #started?: Promise<Channel<EmbedderApi>>;

  constructor(
    private roles: string[],
    private asset: (role: string) => Promise<Blob>,
  ) {}

  /** Does nothing more if it has been started. A failure can be tried again. */
  async start() {
    await this.#channel();
  }

  async nearest(query: string, count: number) {
    return (await this.#channel()).call("nearest", query, count);
  }

  #channel() {
    this.#started ??= this.#spawn().catch((error) => {
      this.#started = undefined;
      throw error;
    });
    return this.#started;
  }

  /** The manifest lists a file's pieces in order. */
  #pieces(prefix: string) {
    return Promise.all(this.roles.filter((role) => role.startsWith(prefix)).map(this.asset));
  }

  async #spawn() {
    const [script, wasm, model, tokenizer, vectors] = await Promise.all([
      this.asset("embedder").then(inflate),
      this.#pieces("onnxruntime"),
      this.#pieces("embedding:model"),
      this.#pieces("embedding:tokenizer"),
      this.#pieces("embedding:vectors"),
    ]);
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    const worker = new Worker(url, { name: "py-agent-embedder" });
    const channel = new Channel<EmbedderApi>(worker, {});
    worker.onerror = (event) => {
      event.preventDefault();
      channel.close(new Error(event.message || "The browser refused a worker."));
    };
    try {
      await channel.call("start", { wasm, model, tokenizer, vectors });
      return channel;
    } catch (error) {
      worker.terminate();
      throw error;
    } finally {
      URL.revokeObjectURL(url);
    }
  }
}
