// A tool call's card, shaped by what the registry says of its tool.
import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { until } from "lit/directives/until.js";
import { when } from "lit/directives/when.js";
import { importChunk, importScript } from "../../client/chunks.ts";
import type { Site } from "../../client/site.ts";
import { setPreview } from "../actions/files.ts";
import { download } from "../browser/files.ts";
import { field } from "../json.ts";
import { prose } from "../prose/prose.ts";
import type { Display } from "../state/items.ts";
import { type CallItem, displaysOf, type Item, isHtml, shownFilesOf } from "../state/items.ts";
import { isRunning, lastingProblem } from "../state/state.ts";
import type { ToolCard } from "../tools/registry.ts";
import type { Word } from "../words.ts";
import { argumentsHint, callArguments } from "./arguments.ts";
import { clipped, downloadButton, fold, image, verbatim } from "./content.ts";
import { type Icon, icon } from "./icons.ts";
import { rendered } from "./rendered.ts";
import type { View } from "./view.ts";

type Status = CallItem["status"];
type DrawThread = (items: Item[], first: number) => unknown;

/** How many of the calls that running code has made show while its card is folded. */
const LATEST_CALLS = 5;

const STATUS_ICONS: Partial<Record<Status, Icon>> = {
  waiting: "circle",
  running: "spinner",
  ok: "check",
  error: "alert",
  blocked: "close",
  awaiting_user_approval: "shield",
};

/** `drawThread` draws a sub-agent's items, which may have cards of their own. */
export function toolCard(view: View, call: CallItem, isNested: boolean, drawThread: DrawThread) {
  // Its request stands in for it.
  if (view.state.requests.some(({ id }) => id === call.id)) return nothing;
  const card = view.state.cardFor(call.name);
  const usual = () => usualCard(view, card, call, isNested, drawThread);
  if (!card.page || !call.arguments) return usual();
  const { id, arguments: args, content, details, lastUpdate: update } = call;
  const [{ name, renderer }, status] = [card.page, settledStatus(view, call)];
  return rendered(renderer, { id, name, arguments: args, status, content, details, update }, usual);
}

/** No event ends a call whose worker has gone. */
function settledStatus({ state }: View, { status }: CallItem) {
  return status === "running" && lastingProblem(state)?.source === "load" ? "interrupted" : status;
}

function usualCard(
  view: View,
  card: ToolCard,
  call: CallItem,
  isNested: boolean,
  drawThread: DrawThread,
) {
  const { state, say } = view;
  const replacement = card.render?.(call, { say, isNested });
  if (replacement !== undefined) return replacement;

  const isStreaming = !call.arguments && isRunning(state);
  const status = isStreaming ? "running" : settledStatus(view, call);
  const items = call.thread ?? [];
  const thread = (first = 0) => html`<div class="nested">${drawThread(items, first)}</div>`;
  const firstWhileFolded = card.makesCalls ? Math.max(0, items.length - LATEST_CALLS) : 0;
  const resultRepeatsOutput = call.content?.includes(call.output.trim());
  const threadEndsWithResult = card.subAgent && status === "ok";
  const body = () => html`${callArguments(view, card, call.arguments)}
    ${section(view, "input", call.text)}
    ${when(items.length, () => thread())}
    ${when(!resultRepeatsOutput, () => section(view, "output", call.output))}
    ${when(!threadEndsWithResult, () => section(view, "result", call.content))}`;
  return html`<div class="card">
      ${fold(view, call, "tool", heading(view, card, call, status), body)}
      ${when(status === "blocked" && field(call.details, "denial"), (denial) => denialNote(view, denial))}
      ${when(status === "running", () => progress(view, call))}
      ${when(status === "running" && !call.expanded && items.length, () => html`<div class="body">${thread(firstWhileFolded)}</div>`)}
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

/** What a call and those under it made or displayed, which shows even while it is folded. */
function outputFiles(view: View, call: CallItem): unknown {
  const files = shownFilesOf(call);
  const displays = displaysOf(call);
  const unplaced = files.filter(({ path }) => !displays.some(({ text }) => text === path));
  const images = call.images.filter(({ name }) => !files.some(({ path }) => path === name));
  const isThreadHidden = !call.expanded && call.status !== "running";
  const hiddenItems = isThreadHidden ? (call.thread ?? []) : [];
  const hiddenCalls = hiddenItems.filter((item) => item.kind === "tool_call");
  return html`${hiddenCalls.map((each) => outputFiles(view, each))}${when(
    files.length + images.length + displays.length,
    () => html`<div class="products">
      ${displays.map((each) => (each.type === "image" ? preview(view, call, each.text) : display(view, each)))}
      ${images.map(image)}${unplaced.map(({ path }) => preview(view, call, path))}
      ${when(files.length, () => html`<div class="row">${files.map((file) => downloadButton(view, file))}</div>`)}
    </div>`,
  )}`;
}

function preview(view: View, call: CallItem, path: string) {
  const content = call.previews.get(path);
  if (!content) return nothing;
  if (isHtml(path)) return display(view, { type: "html", text: content });
  return html`<img part="image" alt=${path} src=${content} @error=${() => setPreview(view.store, call, path, null)}>`;
}

function display(view: View, { type, text, spec = text }: Display) {
  const { markdown, say, store } = view;
  if (type === "vega-lite")
    return html`<div part="display">${guard([spec], () => until(chartOf(view, spec), ""))}</div>`;
  if (type === "markdown") return html`<div part="display">${prose(text, true, markdown)}</div>`;
  // It may be larger than its box, and must then scroll by keyboard too.
  return html`<div class="display prose table" part="display" role="group" aria-label=${say("output")} tabindex="0">${guard([text], () => until(elementsOf(text, store.services.site()), ""))}</div>`;
}

async function chartOf({ state, store, say }: View, spec: unknown) {
  const path = state.manifest?.chartsScript;
  if (!path) {
    console.warn('py-agent: to show charts, add ship = ["charts"] to [tool.py-agent].');
    return say("chartUnavailable");
  }
  return importScript<typeof import("../../charts/main.ts")>(path, store.services.site()).then(
    ({ chart }) => chart(spec, { say, download }),
    (error) => error.message,
  );
}

async function elementsOf(text: string, site: Site) {
  try {
    return (await importChunk(() => import("../prose/html-chunk.ts"), site)).sanitised(text);
  } catch (error) {
    return (error as Error).message;
  }
}
