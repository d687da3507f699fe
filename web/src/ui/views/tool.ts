// A tool call's card, a sub-agent's, and the mark that a handoff leaves.
import { html, nothing } from "lit/html.js";
import type { Chat } from "../chat.ts";
import { type Call, field, filesOf, type Item } from "../transcript.ts";
import type { Word } from "../words.ts";
import { type Icon, icon, when } from "./controls.ts";
import { callArguments, fileButton, fold, picture, preview, verbatim } from "./pieces.ts";

const MOST_FILES = 20;

const ICONS: Record<string, Icon> = {
  waiting: "circle",
  running: "spinner",
  ok: "check",
  error: "alert",
  blocked: "close",
  awaiting_user_approval: "shield",
};

/** The agent that one of the loop's own tools leads to. */
function target(chat: Chat, call: Call, prefix: string) {
  const slug = (name: string) =>
    name.replace(/[^\w-]/gu, (c) => (c < "\x80" ? "_" : (c.codePointAt(0) ?? 0).toString(16)));
  if (!call.name.startsWith(prefix)) return undefined;
  return chat.session.runtime?.agents.find(
    (name) => (prefix + slug(name)).slice(0, 64) === call.name,
  );
}

export function toolCall(chat: Chat, call: Call, items: (thread: Item[]) => unknown) {
  const { say, session } = chat;
  // Its request for approval stands in for it.
  if (session.state?.pending.some(({ call_id }) => call_id === call.id)) return nothing;
  const heir = call.status === "ok" && target(chat, call, "transfer_to_");
  if (heir) return html`<p class="handoff" part="note">${say("handoff", { name: heir })}</p>`;

  const agent = target(chat, call, "delegate_to_");
  if (agent && call.open && call.id) session.expand(call).catch(console.warn);
  const status = !call.arguments && session.running ? "running" : call.status;
  const isRunning = status === "running";
  const took = status === "ok" && call.took && chat.formats.duration(call.took);
  const label = html`<span class="state ${status}">${icon(agent && status === "ok" ? "agent" : (ICONS[status] ?? "skip"))}</span>
    <bdi class="name">${agent ?? call.name}</bdi>
    <span class="hint" dir="auto">${hint(call)}</span>
    <small class=${status === "ok" ? "unseen" : status}>${say(status as Word)}</small>
    ${when(took, () => html`<small dir="auto">${took}</small>`)}`;
  const section = (word: Word, text?: string) =>
    when(text, () => html`<small>${say(word)}</small>${verbatim(chat, text ?? "")}`);
  const below = () => html`<div class="nested">${items(call.thread ?? [])}</div>`;
  const body = () => html`${callArguments(chat, call.name, call.arguments ?? NONE)}
    ${section("input", call.text)}
    ${when(call.thread?.length, below)}
    ${section("output", call.content?.includes(call.output.trim()) ? "" : call.output)}
    ${section("result", agent && status === "ok" ? "" : call.content)}`;
  return html`<div class="card">
      ${fold(chat, call, "tool", label, body)}
      ${when(isRunning, () => progress(chat, call))}
      ${when(isRunning && !call.open && call.thread?.length, () => html`<div class="body">${below()}</div>`)}
    </div>
    ${products(chat, call)}`;
}

const NONE = {};

/** What the call is about: its first text, or else its numbers and flags, by name. */
function hint({ name, arguments: values = NONE }: Call) {
  const text = Object.values(values).find((value) => typeof value === "string" && value);
  if (text) {
    const lines = String(text).slice(0, 1000).trim().split("\n");
    const work = name === "run_python" && lines.find((line) => /^(?!import |from )\S/.test(line));
    return (work || lines[0])?.slice(0, 120);
  }
  const plain = Object.entries(values).filter(([, value]) => /number|boolean/.test(typeof value));
  return plain.map(([name, value]) => `${name}: ${value}`).join(", ");
}

function progress(chat: Chat, { update, output, open }: Call) {
  const [done, total] = [field(update, "progress"), field(update, "total")];
  const hasBar = typeof done === "number" && typeof total === "number" && total > 0;
  const message = field(update, "message") ?? (hasBar ? "" : (update ?? ""));
  const text = typeof message === "string" ? message : JSON.stringify(message);
  const tail = open ? "" : output.slice(-600).trimEnd().split("\n").slice(-4).join("\n");
  return when(
    hasBar || text || tail,
    () => html`<div class="body" part="tool-progress">
      ${when(hasBar, () => html`<progress aria-label=${chat.say("running")} max=${total} value=${done}></progress>`)}
      ${when(text, () => html`<small dir="auto">${text.slice(0, 300)}</small>`)}
      ${when(tail, () => html`<pre class="quiet" dir="auto">${tail}</pre>`)}
    </div>`,
  );
}

/** The images and files that a call made, which show even while its card is folded. */
function products(chat: Chat, call: Call): unknown {
  const files = filesOf(call).slice(0, MOST_FILES);
  const images = call.images.filter(({ name }) => !files.some(({ path }) => path === name));
  const isFolded = !call.open && call.status !== "running";
  const below = isFolded ? (call.thread ?? []).filter((item) => item.kind === "tool_call") : [];
  return html`${below.map((each) => products(chat, each))}${when(
    files.length + images.length,
    () => html`<div class="products">
      ${images.map(picture)}${files.map((file) => preview(chat, file))}
      <div class="row">${files.map((file) => fileButton(chat, file))}</div>
    </div>`,
  )}`;
}
