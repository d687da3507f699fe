// Describes and runs the page's own tools for the agent worker.
import type { PageTool } from "../api.ts";

export class PageTools {
  #running = new Map<number, AbortController>();
  #closed: AbortSignal;

  constructor(
    public tools: PageTool[],
    closed: AbortSignal,
  ) {
    this.#closed = closed;
  }

  describe(): string {
    const described = this.tools.map(({ name, description, inputSchema, approval, execute }) => {
      if (typeof name !== "string" || typeof execute !== "function") {
        throw new Error(`The page tool ${name} needs a name and an execute function.`);
      }
      // JSON would drop a function silently, and the tool would then run unasked.
      if (![undefined, true, false, "propose"].includes(approval)) {
        throw new Error(`The page tool ${name} needs an approval of true, false or "propose".`);
      }
      return { name, description, inputSchema, approval };
    });
    return JSON.stringify(described);
  }

  async run(id: number, name: string, json: string, report: (json: string) => void) {
    const tool = this.tools.find((each) => each.name === name);
    if (!tool) throw new Error(`The page no longer offers the tool ${name}.`);
    const stop = new AbortController();
    this.#running.set(id, stop);
    try {
      const result = await tool.execute(JSON.parse(json), {
        signal: AbortSignal.any([stop.signal, this.#closed]),
        progress: (update) => report(JSON.stringify(update) ?? "null"),
      });
      return JSON.stringify(result) ?? "null";
    } finally {
      this.#running.delete(id);
    }
  }

  abort(id: number) {
    this.#running.get(id)?.abort();
  }
}
