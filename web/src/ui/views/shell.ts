// The root view: the launcher, the header, and where the other views go.

import { repeat } from "lit/directives/repeat.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { attachFiles } from "../actions/composer.ts";
import { openSheet, setDragging, toggleBubble } from "../actions/frame.ts";
import { importConversations, switchConversation } from "../actions/history.ts";
import { showLatest } from "../actions/thread.ts";
import { takesFiles } from "../state/state.ts";
import { agentInWords } from "../tools/titles.ts";
import { iconButton } from "./controls.ts";
import { footer } from "./footer.ts";
import { icon } from "./icons.ts";
import { onKey } from "./keyboard.ts";
import { threadProblem } from "./problem.ts";
import { requestCards } from "./requests.ts";
import { sheetPanel, sheetTitle } from "./sheets.ts";
import { thread } from "./thread.ts";
import type { View } from "./view.ts";

export function shell(view: View) {
  const { state, store, say, isBubble } = view;
  const title = state.words.title ?? state.manifest?.title ?? "";
  const isCovered = Boolean(state.sheet);
  const importsDrops = state.sheet?.name === "history";
  const key = (event: KeyboardEvent) => onKey(view, event);
  const drag = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const isWanted = importsDrops ? !state.transfer : takesFiles(state);
    setDragging(store, isWanted && event.type === "dragover");
    const take = importsDrops ? importConversations : attachFiles;
    if (!isWanted) event.dataTransfer.dropEffect = "none";
    else if (event.type === "drop") take(store, [...event.dataTransfer.files]);
  };
  return html`<div class="root ${isBubble ? "bubble" : "inline"}" @keydown=${key} @keyup=${key} @keypress=${key}>
    <div class="panel" part="panel" tabindex="-1" role=${isBubble ? "dialog" : "group"} aria-label=${title || say("title")}
      aria-modal=${view.fillsScreen ? "true" : nothing} ?hidden=${!view.isShown} @dragenter=${drag} @dragover=${drag} @dragleave=${drag} @drop=${drag}>
      <div class="header" part="header" ?inert=${isCovered}>${header(view, title)}</div>
      <div class="middle" ?inert=${isCovered}>
        <div class="scroller" part="messages" role="log" aria-live="off" aria-label=${say("messages")} tabindex="0">
          <div class="column">${thread(view)}${requestCards(view)}${threadProblem(view)}</div>
        </div>
        ${when(state.scrolledAway, () => iconButton("down", say("latest"), () => showLatest(store)))}
      </div>
      <div class="foot" ?inert=${isCovered}>${footer(view)}</div>
      ${when(state.sheet, (sheet) => sheetPanel(view, sheet))}
      ${when(state.dragging, () => html`<div class="drop">${say(importsDrops ? "dropImport" : "drop")}</div>`)}
    </div>
    ${when(isBubble, () => launcher(view))}
    <div class="unseen" aria-live="polite">${repeat(
      state.announcements,
      (announcement) => announcement,
      ({ text }) => html`<p>${text}</p>`,
    )}</div>
  </div>`;
}

function launcher({ store, say, isShown }: View) {
  return html`<button class="launcher" part="launcher" aria-expanded=${isShown}
    aria-label=${say(isShown ? "closeChat" : "openChat")} @click=${() => toggleBubble(store)}>
    ${icon(isShown ? "chevron" : "chat")}
  </button>`;
}

function header({ state, store, say, isBubble }: View, title: string) {
  const { runtime, conversationState, savedKeys } = state;
  const isTeam = (runtime?.agents.length ?? 0) > 1;
  return html`<h2 part="title" dir="auto" ?hidden=${!title}>${title}</h2>
    ${when(isTeam && conversationState, ({ agent }) => html`<span class="badge" part="agent">${agentInWords(agent)}</span>`)}
    <span class="gap"></span>
    ${when(conversationState?.files.length, () => iconButton("file", say("files"), () => openSheet(store, "files")))}
    ${when(state.storedModels.length, () => iconButton("processor", say("storedModels"), () => openSheet(store, "storedModels")))}
    ${when(state.team?.has_memory && state.conversation, () => iconButton("memory", say("memory"), () => openSheet(store, "memory")))}
    ${when(savedKeys.length || state.signIns?.length, () => iconButton("key", say(sheetTitle(state, "keys")), () => openSheet(store, "keys")))}
    ${iconButton("history", say("history"), () => openSheet(store, "history"))}
    ${iconButton("new", say("newChat"), () => switchConversation(store))}
    ${when(isBubble, () => iconButton("close", say("close"), () => toggleBubble(store)))}`;
}
