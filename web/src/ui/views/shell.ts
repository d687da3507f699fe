// The frame of the chat: its launcher, header and layout.
import { repeat } from "lit/directives/repeat.js";
import { html, nothing } from "lit/html.js";
import type { Chat } from "../chat.ts";
import { composer } from "./composer.ts";
import { icon, iconButton, when } from "./controls.ts";
import { requests } from "./requests.ts";
import { closeSheet, openSheet, sheet } from "./sheets.ts";
import { thread } from "./thread.ts";

export function shell(chat: Chat) {
  const { say, session, isBubble, isShown } = chat;
  const title = chat.words.title ?? session.manifest?.title ?? "";
  const covered = Boolean(chat.sheet);
  const drag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    chat.dragging = event.type === "dragover";
    if (event.type === "drop") chat.attach(event.dataTransfer.files);
    chat.changed();
  };
  const key = (event: KeyboardEvent) => {
    // To the page this is not a text field, so its one-letter shortcuts would fire.
    const isTyping = (event.target as Element).matches("input,textarea,select");
    if (isTyping && !event.ctrlKey && !event.metaKey) event.stopPropagation();
    if (event.type !== "keydown" || event.isComposing) return;
    if (event.key === "Tab" && chat.fillsScreen) wrapFocus(chat, event);
    if (event.key !== "Escape") return;
    if (chat.sheet) closeSheet(chat);
    else if (isBubble) toggle(chat);
  };
  // Opening a card at the end must not scroll its heading away.
  const unfold = ({ target }: { target: Element }) => {
    if (chat.follow && !session.running && target.closest("summary")) chat.follow.following = false;
  };
  return html`<div class="root ${isBubble ? "bubble" : "inline"}" @keydown=${key} @keyup=${key} @keypress=${key}>
    <div class="panel" part="panel" role=${isBubble ? "dialog" : "group"} aria-label=${title || say("title")}
      aria-modal=${chat.fillsScreen || nothing} ?hidden=${!isShown} @dragover=${drag} @dragleave=${drag} @drop=${drag}>
      <div class="header" part="header" ?inert=${covered}>${header(chat, title)}</div>
      <div class="middle" ?inert=${covered}>
        <div class="scroller" part="messages" role="log" aria-live="off" aria-label=${say("messages")} tabindex="0" @click=${unfold}>
          <div class="column">${thread(chat)}${requests(chat)}</div>
        </div>
        ${when(chat.follow?.away, () => iconButton("down", say("latest"), () => chat.follow?.toEnd()))}
      </div>
      <div class="foot" ?inert=${covered}>${composer(chat)}</div>
      ${chat.sheet ? sheet(chat, chat.sheet) : nothing}
      ${when(chat.dragging, () => html`<div class="drop">${say("drop")}</div>`)}
    </div>
    ${when(
      isBubble,
      () => html`<button class="launcher" part="launcher" aria-expanded=${isShown}
        aria-label=${say(isShown ? "closeChat" : "openChat")} @click=${() => toggle(chat)}>
        ${icon(isShown ? "chevron" : "chat")}
      </button>`,
    )}
    <div class="unseen" aria-live="polite">${repeat(
      chat.announced,
      (entry) => entry,
      ({ text }) => html`<p>${text}</p>`,
    )}</div>
  </div>`;
}

/** Keeps Tab from going to the page, which is out of sight. */
function wrapFocus({ root }: Chat, event: KeyboardEvent) {
  const all = root.querySelectorAll<HTMLElement>("button,input,select,textarea,[tabindex]");
  const stops = [...all].filter((each) => each.offsetParent && !each.closest("[inert]"));
  // A sheet has the focus when it opens, but is no stop itself.
  const [first, last] = [stops.find((each) => each.tabIndex >= 0), stops.at(-1)];
  const edges: unknown[] = event.shiftKey ? [stops[0], first] : [last];
  if (!edges.includes(event.target)) return;
  event.preventDefault();
  (event.shiftKey ? last : first)?.focus();
}

function toggle(chat: Chat) {
  chat.focus(chat.host.toggleAttribute("open") ? "textarea" : ".launcher");
}

function header(chat: Chat, title: string) {
  const { say, session } = chat;
  const isTeam = (session.runtime?.agents.length ?? 0) > 1;
  return html`<h2 part="title" dir="auto" ?hidden=${!title}>${title}</h2>
    ${when(isTeam && session.state, () => html`<span class="badge" part="agent">${session.state?.agent}</span>`)}
    <span class="gap"></span>
    ${when(session.state?.files.length, () => iconButton("file", say("files"), () => openSheet(chat, "files")))}
    ${when(session.keys.list().length, () => iconButton("key", say("keys"), () => openSheet(chat, "keys")))}
    ${iconButton("history", say("history"), () => openSheet(chat, "history"))}
    ${iconButton("new", say("newChat"), () => chat.switchTo())}
    ${when(chat.isBubble, () => iconButton("close", say("close"), () => toggle(chat)))}`;
}
