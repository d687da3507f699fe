// A panel beside the chat that shows its conversation's events, requests, prompt and output.
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import { html, render } from "lit/html.js";
import type { PyAgentChat } from "../api.ts";
import { AppStorage } from "../client/storage.ts";
import type { AgentEvent, Message } from "../events.ts";
import { messageOf, type Output } from "../protocol.ts";
import { isBubble } from "../ui/places.ts";
import styles from "./inspector.css";
import { saveRecording } from "./recording.ts";

const MAX_EVENTS = 500;
const MAX_CHARACTERS = 100_000;
const TABS = ["Events", "Requests", "Prompt", "Output"] as const;

interface Row {
  title: string;
  hint: string;
  aside: string;
  value: unknown;
  open?: boolean;
  /** How many deltas have been joined into this row. */
  count?: number;
}

interface Request {
  agent: string;
  messages: Message[];
  tools: unknown[];
}

export function inspect(chat: PyAgentChat) {
  // Not an <aside>, which a site may have styles for.
  const host = document.createElement("py-agent-inspector");
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(styles);
  root.adoptedStyleSheets = [sheet];
  host.role = "complementary";
  host.ariaLabel = "Inspector";
  chat.after(host);
  if (isBubble(chat)) float(host, chat);

  const storage = new AppStorage("inspector");
  const rows: Record<(typeof TABS)[number], Row[]> = {
    Events: [],
    Requests: [],
    Prompt: [],
    Output: [],
  };
  let tab = TABS.find((name) => name === storage.get("sessionStorage", "tab"));
  let runStart = 0;
  let isDue = false;
  /** What came of the last "Save as recording". */
  let saved = "";
  let isSaving = false;

  function changed() {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      const list = root.querySelector(".rows");
      const wasAtEnd = list && list.scrollHeight - list.scrollTop - list.clientHeight < 30;
      render(tab ? panel(rows[tab]) : opener(), root);
      if (wasAtEnd && chat.conversation?.running) list.scrollTop = list.scrollHeight;
    });
  }

  function show(name: typeof tab) {
    tab = name;
    storage.set("sessionStorage", "tab", name ?? null);
    changed();
    refresh();
  }

  async function refresh() {
    const { conversation } = chat;
    const name = tab;
    if (!conversation || !name || name === "Events" || name === "Output") return;
    try {
      const python = Reflect.get(conversation, Symbol.for("py-agent.python"));
      const fresh =
        name === "Prompt"
          ? Object.entries(await conversation.promptSnapshot()).map(sectionRow)
          : ((await python.call("recent_requests", [])) as Request[]).map(requestRow);
      if (conversation !== chat.conversation) return;
      const before = rows[name];
      rows[name] = fresh.map((row, at) => ({ ...row, open: before[at]?.open ?? row.open }));
    } catch (error) {
      if (conversation !== chat.conversation) return;
      rows[name] = [{ title: "Error", hint: "", aside: "", value: messageOf(error), open: true }];
    }
    changed();
  }

  async function save() {
    if (!chat.conversation || isSaving) return;
    isSaving = true;
    saved = await saveRecording(chat.conversation).catch(messageOf);
    isSaving = false;
    changed();
  }

  function addEvent(event: AgentEvent) {
    if (event.type === "run_start") runStart = performance.now();
    const row = rows.Events.at(-1);
    const last = row?.value as AgentEvent | undefined;
    const isDelta = event.type === "part_delta" && last?.type === "part_delta";
    if (row && isDelta && last.message_id === event.message_id && last.index === event.index) {
      row.count = (row.count ?? 1) + 1;
      row.title = `part_delta ×${row.count}`;
      row.value = { ...last, text: last.text + event.text };
    } else if (rows.Events.push(eventRow(event, performance.now() - runStart)) > MAX_EVENTS) {
      rows.Events.shift();
    }
    if (event.type === "turn_end") refresh();
    if (tab) changed();
  }

  function addOutput({ text, place }: Output) {
    const [first = "", ...rest] = text.split("\n");
    const row = { title: place || first, hint: place ? first : (rest.at(-1) ?? ""), aside: "" };
    if (rows.Output.push({ ...row, value: text, open: !place }) > MAX_EVENTS) rows.Output.shift();
    changed();
  }

  const opener = () => html`<button class="opener" @click=${() => show("Events")}>Inspect</button>`;

  const panel = (shown: Row[]) => html`<div class="panel">
    <div class="tabs">
      ${TABS.map((name) => html`<button aria-pressed=${name === tab} @click=${() => show(name)}>${name}</button>`)}
      <button class="close" aria-label="Close the inspector" @click=${() => show(undefined)}>✕</button>
    </div>
    <div class="rows">
      ${shown.length ? repeat(shown, (row) => row, line) : html`<p>Nothing yet. Send a message.</p>`}
    </div>
    <div class="recording">
      <button @click=${save}>Save as recording</button>
      <output>${saved}</output>
    </div>
  </div>`;

  function line(row: Row) {
    const toggled = ({ target }: { target: HTMLDetailsElement }) => {
      row.open = target.open;
      changed();
    };
    return html`<details ?open=${row.open} @toggle=${toggled}>
      <summary><b>${row.title}</b><span>${row.hint}</span><small>${row.aside}</small></summary>
      ${row.open ? html`<pre>${guard([row.value], () => inFull(row.value))}</pre>` : ""}
    </details>`;
  }

  chat.addEventListener("py-agent-event", ({ detail }) => addEvent(detail));
  addEventListener("py-agent-output", (event) => addOutput((event as CustomEvent<Output>).detail));
  chat.addEventListener("py-agent-conversation", () => {
    // What importing the agent file printed comes before the first conversation.
    if (!chat.conversation) rows.Output = [];
    saved = "";
    rows.Events = [];
    rows.Requests = [];
    rows.Prompt = [];
    show(tab);
  });
  changed();
}

/** A site's page has no room for it. In the top layer, neither the page nor the chat can cover it. */
function float(host: HTMLElement, chat: PyAgentChat) {
  host.popover = "manual";
  host.showPopover();
  // A bubble may enter the top layer too, where the last to come is in front.
  const raise = ({ target }: Event) => {
    if (!(target as Element).matches(":popover-open")) return;
    host.hidePopover();
    host.showPopover();
  };
  chat.shadowRoot?.addEventListener("toggle", raise, { capture: true });
}

function eventRow(event: AgentEvent, ms: number): Row {
  const names = ["name", "role", "kind", "status", "outcome", "topic", "to", "turn"];
  const facts = names.map((name) => Reflect.get(event, name)).filter(Boolean);
  const hint = [event.parent_call_id && `↳ ${event.agent}`, ...facts].filter(Boolean).join(" · ");
  return { title: event.type, hint, aside: `${Math.round(ms)} ms`, value: event };
}

function requestRow(request: Request): Row {
  const hint = `messages: ${request.messages.length} · tools: ${request.tools.length}`;
  return { title: request.agent, hint, aside: "", value: request };
}

function sectionRow([title, text]: [string, string]): Row {
  return { title, hint: "", aside: `${text.length} characters`, value: text, open: true };
}

function inFull(value: unknown) {
  const brief = (key: string, each: unknown) =>
    key === "data" && typeof each === "string" && each.length > 500
      ? `${each.slice(0, 60)}…`
      : each;
  const text = typeof value === "string" ? value : JSON.stringify(value, brief, 2);
  const over = text.length - MAX_CHARACTERS;
  return over > 0 ? `${text.slice(0, MAX_CHARACTERS)}\n… and ${over} more characters` : text;
}
