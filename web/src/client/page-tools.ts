// Describes and runs the page's own tools for the agent worker.
import type { PageTool } from "../api.ts";
import { nameForModel } from "./tool-names.ts";

export class PageTools {
  #running = new Map<number, AbortController>();
  #closed: AbortSignal;
  /** WebMCP's, as they were last listed. */
  #registered: PageTool[] = [];

  constructor(
    public tools: PageTool[],
    closed: AbortSignal,
  ) {
    this.#closed = closed;
  }

  async describe(withWebMcp: boolean): Promise<string> {
    const registered = withWebMcp ? await webMcpTools() : [];
    if (withWebMcp) this.#registered = registered;
    // Of two with one name, the first counts: one that the page gave, or else its own frame's.
    const added = registered.filter((tool) => this.#find(tool.name) === tool);
    const tools = [...this.tools, ...added];
    const names = tools.map(({ name }) => name);
    const described = tools.map((tool) => {
      check(tool);
      const { name, title, description, inputSchema, approval, timeout } = tool;
      const modelName = nameForModel(name, names);
      return { name, modelName, title, description, inputSchema, approval, timeout };
    });
    return JSON.stringify(described);
  }

  async run(id: number, name: string, json: string, report: (json: string) => void) {
    const tool = this.#find(name);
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

  #find(name: string) {
    return [...this.tools, ...this.#registered].find((each) => each.name === name);
  }
}

function check(tool: PageTool) {
  const { name, approval, timeout, execute } = tool;
  if (typeof name !== "string" || typeof execute !== "function") {
    throw new Error(`The page tool ${name} needs a name and an execute function.`);
  }
  // JSON would drop a function silently, and the tool would then run unasked.
  if (![undefined, true, false, "propose"].includes(approval)) {
    throw new Error(`The page tool ${name} needs an approval of true, false or "propose".`);
  }
  // Nothing reads a field such as `needsApproval` or `aproval`, so that tool would too.
  const misnamed = Object.keys(tool).find((key) => /ap+rov/i.test(key) && key !== "approval");
  if (misnamed && approval === undefined) {
    throw new Error(`The page tool ${name} has ${misnamed}, but that option is called approval.`);
  }
  if (timeout !== undefined && !(Number.isFinite(timeout) && timeout > 0)) {
    throw new Error(`The page tool ${name} needs a timeout in seconds, above 0.`);
  }
}

interface RegisteredTool {
  name: string;
  title?: string;
  description: string;
  /** JSON text before Chrome 154. */
  inputSchema?: object | string;
  annotations?: { readOnlyHint?: boolean; consequentialHint?: boolean };
}

interface ModelContext {
  getTools?(): Promise<RegisteredTool[]>;
  executeTool(tool: RegisteredTool, input: object, options: object): Promise<string | null>;
}

/** None in a browser without WebMCP. */
async function webMcpTools(): Promise<PageTool[]> {
  const { modelContext } = document as { modelContext?: ModelContext };
  if (!modelContext?.getTools) return [];
  return (await modelContext.getTools()).map((tool) => {
    const { name, title, description, inputSchema, annotations } = tool;
    return {
      name,
      // WebMCP's has no fields, so its braces are plain.
      title: title?.replace(/[{}]/g, "$&$&") || undefined,
      description,
      inputSchema:
        typeof inputSchema === "string" ? JSON.parse(inputSchema || "null") : inputSchema,
      // Polyfills drop `consequentialHint`, so its absence proves nothing.
      approval: annotations?.readOnlyHint !== true || Boolean(annotations.consequentialHint),
      async execute(args, { signal }) {
        return parseResult(await modelContext.executeTool(tool, asInput(args), { signal }));
      },
    };
  });
}

/** Chromium takes an object. Its earlier versions and the polyfill take JSON text. This is both. */
function asInput(args: object): object {
  return Object.assign(Object.create({ toString: () => JSON.stringify(args) }), args);
}

/** A result comes as text. One in MCP's shape is parsed, as it may hold images or be an error. */
function parseResult(text: string | null) {
  try {
    const value = JSON.parse(text ?? "");
    return Array.isArray(value.content) ? value : text;
  } catch {
    return text;
  }
}
