// What the chat knows of py-agent's own tools. No other file of the chat names a tool.
import type { Team } from "../../protocol.ts";
import type { CardSource, ToolCard } from "./registry.ts";

const code = (language: string): ToolCard => ({
  title: "runCode",
  code: { argument: "code", language },
});

const CARDS = new Map<string, ToolCard>([
  ["run_python", { ...code("python"), makesCalls: true }],
  ["run_javascript", code("javascript")],
  ["list_files", { title: "listFiles" }],
  ["read_file", { title: "readFile" }],
  ["write_file", { title: "writeFile" }],
  ["edit_file", { title: "editFile" }],
  ["search_files", { title: "searchFiles" }],
  ["search_site", { title: "searchSite" }],
  ["read_page", { title: "readPage" }],
  ["remember", { title: "remember", summary: "memoryChanged" }],
  ["forget", { title: "forget", summary: "memoryChanged" }],
  ["update_tasks", { title: "updateTasks", setsTasks: true }],
  ["ask_user", { title: "askUser", isQuestion: true }],
]);

export const builtInCards: CardSource = (toolName) => CARDS.get(toolName);

export function teamCards(tools: Team["tools"]): CardSource {
  const cards = new Map<string, ToolCard>();
  for (const { name, kind, agent } of tools) {
    cards.set(name, kind === "handoff" ? { handoff: agent } : { subAgent: agent });
  }
  return (toolName) => cards.get(toolName);
}
