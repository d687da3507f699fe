// The messages, or a welcome where there are none.
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { showEarlierPage } from "../actions/thread.ts";
import { withdrawInput } from "../actions/unconfirmed.ts";
import type { UserItem } from "../state/items.ts";
import {
  awaitsVisitor,
  type ChatState,
  isEmpty,
  isRunning,
  type Prompt,
  queuedInput,
} from "../state/state.ts";
import { button, iconButton } from "./controls.ts";
import { suggestions } from "./footer.ts";
import { modelProgress } from "./local-models.ts";
import { userMessage, userText } from "./prompt.ts";
import type { View } from "./view.ts";

export function thread(view: View) {
  const { state, store, say } = view;
  const { transcript, firstShown, sending, waiting } = state;
  const queued = [
    ...queuedInput(state).map((input) => {
      const takeBack = iconButton("close", say("withdraw"), () => withdrawInput(store, [input]));
      return queuedMessage(view, userItem(input.prompt, input.attachments), takeBack);
    }),
    ...waiting.map((prompt) => queuedMessage(view, promptItem(prompt))),
  ];
  return html`${when(firstShown === 0, () => opening(view))}
    ${when(firstShown > 0, () => button(say("earlier"), () => showEarlierPage(store), "earlier"))}
    ${view.views?.itemList(view, transcript.items, firstShown)}
    ${when(sending, (prompt) => sendingMessage(view, promptItem(prompt)))}
    ${when(state.modelProgress, (progress) => modelProgress(view, progress))}
    ${when(isWorkingUnseen(state), () => html`<div class="working" role="img" aria-label=${say("working")}><i></i><i></i><i></i></div>`)}
    ${queued}`;
}

function userItem(text: string, attachments: string[]): UserItem {
  return { kind: "user", id: "", text, attachments, images: [] };
}

function promptItem({ text, files }: Prompt) {
  const names = files.map((file) => file.name);
  return userItem(text, names);
}

/** Whether a run is active with nothing else on screen to show it. */
function isWorkingUnseen(state: ChatState) {
  if (!isRunning(state) || awaitsVisitor(state) || state.modelProgress) return false;
  const last = state.transcript.items.at(-1);
  if (!last || state.sending) return true;
  if (last.kind === "tool_call") return last.status !== "running";
  return last.kind === "user" || last.kind === "note" || last.done;
}

function description({ state }: View) {
  return when(
    state.manifest?.description,
    (text) => html`<p class="description quiet" part="description" dir="auto">${text}</p>`,
  );
}

/** What comes before the first message. */
function opening(view: View) {
  const { state, say } = view;
  const { manifest } = state;
  if (!manifest) return nothing;
  const isWelcoming = isEmpty(state) && !state.problem;
  if (manifest.greeting) {
    // A closed bubble has not downloaded the parser.
    const text = when(view.isShown, () => view.prose(manifest.greeting ?? "", true));
    return html`${description(view)}<div class="assistant" part="message greeting">${text}</div>
      ${when(isWelcoming, () => html`<div class="openers" part="welcome">${suggestions(view)}</div>`)}`;
  }
  if (!isWelcoming) return description(view);
  return html`<div class="welcome" part="welcome">
    <p class="headline" dir="auto">${say("welcome")}</p>
    ${description(view)}${suggestions(view)}
  </div>`;
}

function queuedMessage(view: View, item: UserItem, action?: unknown) {
  const below = html`<div class="under"><small>${view.say("queued")}</small>${action}</div>`;
  return userMessage(view, item, html`${userText(view, item)}${below}`, "queued");
}

function sendingMessage(view: View, item: UserItem) {
  return userMessage(view, item, html`${userText(view, item)}<div class="under"></div>`);
}
