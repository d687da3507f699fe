// A tool call's card, shaped by what the registry says of its tool.
import { guard } from "lit/directives/guard.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { field } from "../../json.ts";
import { type CallItem, type Item, MAX_SHOWN_CHARACTERS } from "../../state/items.ts";
import { type ChatState, isRunning, lastingProblem } from "../../state/state.ts";
import type { ToolCard } from "../../tools/registry.ts";
import { agentInWords, ownTitle, titleOf } from "../../tools/titles.ts";
import type { Word } from "../../words.ts";
import { clipped, verbatim } from "../content.ts";
import { type Icon, icon } from "../icons.ts";
import type { View } from "../view.ts";
import { argumentsHint, callArguments } from "./arguments.ts";
import { fields } from "./fields.ts";
import { fold } from "./fold.ts";
import { rendered } from "./rendered.ts";
import { results } from "./results.ts";

type Status = CallItem["status"];
type DrawThread = (items: Item[]) => unknown;

const STATUS_ICONS: Partial<Record<Status, Icon>> = {
  waiting: "circle",
  running: "spinner",
  ok: "check",
  error: "alert",
  blocked: "close",
  awaiting_user_approval: "shield",
};

/** Whether something else on screen stands in for its card. */
export function isUnseen({ state }: View, call: CallItem, isNested: boolean) {
  const { status, details } = call;
  if (state.requests.some(({ id }) => id === call.id)) return true;
  const card = state.cardFor(call.name);
  if (card.page) return false;
  const isUnfinished = status === "waiting" || status === "running";
  // The task list shows what such a call did, so it needs a card only if it went wrong.
  return Boolean(card.setsTasks && !isNested && (isUnfinished || field(details, "tasks")));
}

const approvalOf = ({ marks }: ChatState, call: CallItem) =>
  marks.asked.find(({ id }) => id === call.id);

/** Whether its card may be folded away: the visitor had no part in it, and the page has none. */
export function isPlainStep({ state }: View, call: CallItem) {
  const { page, handoff } = state.cardFor(call.name);
  const isVisitors = call.asked || approvalOf(state, call);
  return !(page || handoff || isVisitors);
}

/** `drawThread` draws a sub-agent's items, which may have cards of their own. */
export function toolCard(view: View, call: CallItem, isNested: boolean, drawThread: DrawThread) {
  if (isUnseen(view, call, isNested)) return nothing;
  const card = view.state.cardFor(call.name);
  const usual = () => usualCard(view, card, call, drawThread);
  if (!card.page || !call.arguments) return usual();
  const { id, arguments: args, content, details, lastUpdate: update } = call;
  const [{ name, renderer }, status] = [card.page, settledStatus(view, call)];
  // A renderer that draws the call draws its results too.
  const own = () => html`${usual()}${results(view, call)}`;
  return rendered(renderer, { id, name, arguments: args, status, content, details, update }, own);
}

/** No event ends a call whose worker has gone. */
function settledStatus({ state }: View, { status }: CallItem) {
  return status === "running" && lastingProblem(state)?.source === "load" ? "interrupted" : status;
}

function usualCard(view: View, card: ToolCard, call: CallItem, drawThread: DrawThread) {
  // Its question and answer are all that there is to it.
  if (call.asked && call.seconds === undefined && field(call.details, "question")) return nothing;
  if (card.handoff && call.status === "ok") {
    return html`<p class="handoff" part="note">${view.say("handoff", { name: agentInWords(card.handoff) })}</p>`;
  }
  const isStreaming = !call.arguments && isRunning(view.state);
  let status = isStreaming ? "running" : settledStatus(view, call);
  // Declining its question ends a tool with an error, but nothing has gone wrong.
  if (status === "error" && call.asked?.length && call.asked.at(-1)?.answer == null) {
    status = "skipped";
  }
  const items = call.thread ?? [];
  const thread = () => html`<div class="nested">${drawThread(items)}</div>`;
  const resultRepeatsOutput = call.content?.includes(call.output.trim());
  const threadEndsWithResult = card.subAgent && status === "ok";
  const denial = status === "blocked" && field(call.details, "denial");
  const summary = () => html`<p class="remark">${view.say(card.summary ?? "ok")}</p>`;
  const body =
    () => html`${callArguments(view, card, approvalOf(view.state, call)?.shown ?? call.arguments)}
    ${section(view, "input", call.text)}
    ${when(items.length, thread)}
    ${when(!resultRepeatsOutput, () => section(view, "output", call.output))}
    ${when(!threadEndsWithResult && !denial && status !== "awaiting_user_approval", () => result(view, card, call))}`;
  return html`<div class="card">
    ${fold(view, call, "tool", heading(view, card, call, status), card.summary && status === "ok" ? summary : body)}
    ${when(denial, () => denialNote(view, denial))}
    ${when(status === "running", () => progress(view, call))}
    ${when(status === "running" && !call.expanded && items.length, () => html`<div class="body">${thread()}</div>`)}
  </div>`;
}

function heading({ say, formats, state }: View, card: ToolCard, call: CallItem, status: Status) {
  // The time of a call that asked something is mostly the visitor's own.
  const seconds = call.asked ? 0 : (call.seconds ?? 0);
  const isAsking = state.requests.some(
    (each) => each.kind === "question" && each.question.call_id === call.id,
  );
  const isDone = status === "ok";
  const statusWord = status === "blocked" && field(call.details, "denial") ? "wasDenied" : status;
  const statusIcon = isDone && card.subAgent ? "agent" : STATUS_ICONS[status];
  // A title comes with the arguments.
  const named = { ...call, title: approvalOf(state, call)?.title ?? call.title };
  const title = call.arguments ? titleOf(say, state.cardFor, named) : say("working");
  const needsHint = card.subAgent || call.host || !ownTitle(say, state.cardFor, call);
  return html`<span class="state ${status}">${icon(statusIcon ?? "skip")}</span>
    <span class="step"><bdi class="title">${title}</bdi> ${hostOf(call)}</span>
    <span class="hint" dir="auto">${needsHint ? argumentsHint(call.arguments) : ""}</span>
    <small class=${isDone ? "unseen" : status}>${say(isAsking ? "awaitingAnswer" : statusWord)}</small>
    ${when(isDone && seconds >= 1, () => html`<small dir="auto">${formats.duration(seconds)}</small>`)}`;
}

export const hostOf = ({ host }: { host?: string }) =>
  when(host, () => html`<bdi class="host" dir="ltr">${host}</bdi>`);

function denialNote(view: View, denial: unknown) {
  const reason = field(denial, "reason");
  let text = view.say(field(denial, "by_message") ? "deniedByMessage" : "denied");
  if (typeof reason === "string" && reason) text = view.say("deniedWithReason", { reason });
  return html`<p class="body remark plain" part="denial" dir="auto">${clipped(view, text)}</p>`;
}

function section(view: View, title: Word, text?: string) {
  if (!text) return nothing;
  return html`<small>${view.say(title)}</small>${verbatim(view, text)}`;
}

function result(view: View, { code }: ToolCard, { content = "", status }: CallItem) {
  const { say, state, formats } = view;
  return guard([content, status, state.words], () => {
    if (!content || content === "null") return nothing;
    // What went wrong was put for the model, or by Python.
    if (status !== "ok") {
      return html`<p class="remark">${say("stepUnfinished")}</p>
        <details class="technical"><summary>${say("technical")}${icon("chevron")}</summary>${verbatim(view, content)}</details>`;
    }
    if (code) return section(view, "result", content);
    const records = recordsIn(content);
    const shown = records
      ? fields(records, { say, date: (seconds) => formats.date(seconds) })
      : html`<div class="plain" dir="auto">${clipped(view, content)}</div>`;
    return html`<small>${say("result")}</small> <div class="verbatim fields" tabindex="0">${shown}</div>`;
  });
}

/** Undefined unless it is a JSON list or object that JavaScript reads without rounding. */
function recordsIn(text: string): object | undefined {
  if (!/^[[{]/.test(text) || text.length > MAX_SHOWN_CHARACTERS || /[:,[]\s*-?\d{16}/.test(text)) {
    return undefined;
  }
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function progress({ say }: View, { update, output, expanded }: CallItem) {
  const done = field(update, "progress");
  const total = field(update, "total");
  const hasBar = typeof done === "number" && typeof total === "number" && total > 0;
  let message = field(update, "message");
  if (!hasBar) message ??= update;
  message ??= "";
  const text = typeof message === "string" ? message : JSON.stringify(message);
  const lastLines = expanded ? "" : output.slice(-600).trimEnd().split("\n").slice(-4).join("\n");
  if (!hasBar && !text && !lastLines) return nothing;
  return html`<div class="body" part="tool-progress">
    ${when(hasBar, () => html`<progress aria-label=${say("running")} max=${total} value=${done}></progress>`)}
    ${when(text, () => html`<small dir="auto">${text.slice(0, 300)}</small>`)}
    ${when(lastLines, () => html`<pre class="quiet" dir="auto">${lastLines}</pre>`)}
  </div>`;
}
