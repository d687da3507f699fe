// A tool call's card, shaped by what the registry says of its tool.
import { html, nothing } from "lit";
import { when } from "lit/directives/when.js";
import { setPreview } from "../actions/files.ts";
import { field } from "../json.ts";
import { type CallItem, type FileInfo, type Item, shownFilesOf } from "../state/items.ts";
import { isRunning, lastingProblem } from "../state/state.ts";
import type { ToolCard } from "../tools/registry.ts";
import type { Word } from "../words.ts";
import { argumentsHint, callArguments } from "./arguments.ts";
import { clipped, downloadButton, fold, image, verbatim } from "./content.ts";
import { type Icon, icon } from "./icons.ts";
import type { View } from "./view.ts";

type Status = CallItem["status"];

const STATUS_ICONS: Partial<Record<Status, Icon>> = {
  waiting: "circle",
  running: "spinner",
  ok: "check",
  error: "alert",
  blocked: "close",
  awaiting_user_approval: "shield",
};

/** `drawThread` draws a sub-agent's items, which may have cards of their own. */
export function toolCard(
  view: View,
  call: CallItem,
  isNested: boolean,
  drawThread: (items: Item[]) => unknown,
) {
  const { state, say } = view;
  // Its request for approval stands in for it.
  if (state.requests.some(({ kind, id }) => kind === "approval" && id === call.id)) return nothing;
  const card = state.cardFor(call.name);
  const replacement = card.render?.(call, { say, isNested });
  if (replacement !== undefined) return replacement;

  const isStreaming = !call.arguments && isRunning(state);
  // No event ends a call whose worker has gone.
  const isAbandoned = call.status === "running" && lastingProblem(state)?.source === "load";
  const settled = isAbandoned ? "interrupted" : call.status;
  const status = isStreaming ? "running" : settled;
  const items = call.thread ?? [];
  const thread = () => html`<div class="nested">${drawThread(items)}</div>`;
  const resultRepeatsOutput = call.content?.includes(call.output.trim());
  const threadEndsWithResult = card.subAgent && status === "ok";
  const body = () => html`${callArguments(view, card, call.arguments)}
    ${section(view, "input", call.text)}
    ${when(items.length, thread)}
    ${when(!resultRepeatsOutput, () => section(view, "output", call.output))}
    ${when(!threadEndsWithResult, () => section(view, "result", call.content))}`;
  return html`<div class="card">
      ${fold(view, call, "tool", heading(view, card, call, status), body)}
      ${when(status === "blocked" && field(call.details, "denial"), (denial) => denialNote(view, denial))}
      ${when(status === "running", () => progress(view, call))}
      ${when(status === "running" && !call.expanded && items.length, () => html`<div class="body">${thread()}</div>`)}
    </div>
    ${outputFiles(view, call)}`;
}

function heading({ say, formats }: View, card: ToolCard, call: CallItem, status: Status) {
  const { seconds } = call;
  const isDone = status === "ok";
  const statusIcon = isDone && card.subAgent ? "agent" : STATUS_ICONS[status];
  return html`<span class="state ${status}">${icon(statusIcon ?? "skip")}</span>
    <bdi class="name">${card.subAgent ?? call.name}</bdi>
    <span class="hint" dir="auto">${argumentsHint(card, call.arguments)}</span>
    <small class=${isDone ? "unseen" : status}>${say(status)}</small>
    ${when(isDone && typeof seconds === "number", () => html`<small dir="auto">${formats.duration(seconds ?? 0)}</small>`)}`;
}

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

/** The images and files that a call and its sub-agent made, which show even while it is folded. */
function outputFiles(view: View, call: CallItem): unknown {
  const files = shownFilesOf(call);
  const images = call.images.filter(({ name }) => !files.some(({ path }) => path === name));
  const isThreadHidden = !call.expanded && call.status !== "running";
  const hiddenItems = isThreadHidden ? (call.thread ?? []) : [];
  const hiddenCalls = hiddenItems.filter((item) => item.kind === "tool_call");
  return html`${hiddenCalls.map((each) => outputFiles(view, each))}${when(
    files.length + images.length,
    () => html`<div class="products">
      ${images.map(image)}${files.map((file) => preview(view, call, file))}
      <div class="row">${files.map((file) => downloadButton(view, file))}</div>
    </div>`,
  )}`;
}

function preview({ store }: View, call: CallItem, { path }: FileInfo) {
  const url = call.previews.get(path);
  if (!url) return nothing;
  return html`<img part="image" alt=${path} src=${url} @error=${() => setPreview(store, call, path, null)}>`;
}
