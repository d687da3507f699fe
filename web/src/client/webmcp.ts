// The tools that the page has registered with WebMCP, as page tools.
import type { PageTool } from "../api.ts";

interface RegisteredTool {
  name: string;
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
export async function webMcpTools(): Promise<PageTool[]> {
  const { modelContext } = document as { modelContext?: ModelContext };
  if (!modelContext?.getTools) return [];
  return (await modelContext.getTools()).map((tool) => {
    const { name, description, inputSchema, annotations } = tool;
    return {
      name,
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
