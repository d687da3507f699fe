// The cards of py-agent's own tools. No other file of the chat names a tool.
import { html, nothing } from "lit";
import type { Team } from "../../protocol.ts";
import { field } from "../json.ts";
import type { CardSource, ToolCard } from "./registry.ts";

const python: ToolCard = {
  code: { argument: "code", language: "python" },
  makesCalls: true,
  hintLine: (lines) => lines.find((line) => /^(?!import |from )\S/.test(line)),
};

const javascript: ToolCard = { code: { argument: "code", language: "javascript" } };

/** The task list shows what such a call did, so it needs a card only if it went wrong. */
const tasks: ToolCard = {
  setsTasks: true,
  render({ status, details }, { isNested }) {
    if (isNested) return undefined;
    const isUnfinished = status === "waiting" || status === "running";
    return isUnfinished || field(details, "tasks") ? nothing : undefined;
  },
};

const handoff = (agent: string): ToolCard => ({
  render({ status }, { say }) {
    if (status !== "ok") return undefined;
    return html`<p class="handoff" part="note">${say("handoff", { name: agent })}</p>`;
  },
});

/** Once it is settled, a question reads as an exchange. */
const question: ToolCard = {
  render({ details }, { say }) {
    const [text, answer] = [field(details, "question"), field(details, "answer")];
    if (typeof text !== "string") return undefined;
    const reply =
      answer === null
        ? html`<p class="remark" part="note">${say("unanswered")}</p>`
        : html`<div class="user answer" part="answer"><span class="unseen">${say("you")}</span><div class="words plain" dir="auto">${[answer].flat().join(", ") || "—"}</div></div>`;
    return html`<p class="plain" part="asked" dir="auto">${text}</p>${reply}`;
  },
};

const CARDS = new Map([
  ["run_python", python],
  ["run_javascript", javascript],
  ["update_tasks", tasks],
  ["ask_user", question],
]);

export const builtInCards: CardSource = (toolName) => CARDS.get(toolName);

export function teamCards(tools: Team["tools"]): CardSource {
  const cards = new Map<string, ToolCard>();
  for (const { name, kind, agent } of tools) {
    cards.set(name, kind === "handoff" ? handoff(agent) : { subAgent: agent });
  }
  return (toolName) => cards.get(toolName);
}
