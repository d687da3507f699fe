// The messages, or a welcome where there are none.
import { html, nothing } from "lit";
import { repeat } from "lit/directives/repeat.js";
import { when } from "lit/directives/when.js";
import { showEarlierPage } from "../actions/thread.ts";
import { withdrawInput } from "../actions/unconfirmed.ts";
import { prose } from "../prose/prose.ts";
import type { Item, NoteItem, PhraseItem, TextItem, UserItem } from "../state/items.ts";
import {
  awaitsVisitor,
  type ChatState,
  isEmpty,
  isIdle,
  isRunning,
  mayBeOutput,
  type Prompt,
  queuedInput,
} from "../state/state.ts";
import { clipped, deletedChip, fileChip, fold, image } from "./content.ts";
import { button, copyFrom, iconButton } from "./controls.ts";
import { suggestions } from "./footer.ts";
import { modelProgress } from "./local-models.ts";
import { structuredAnswer } from "./output.ts";
import { toolCard } from "./tool-card.ts";
import {
  answerButtons,
  commentForm,
  editor,
  forkAt,
  promptButtons,
  type Rated,
  thumbs,
} from "./versions.ts";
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
    ${itemList(view, transcript.items, firstShown)}
    ${when(sending, (prompt) => userMessage(view, promptItem(prompt), html`<div class="under"></div>`))}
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
    const text = when(view.isShown, () => prose(manifest.greeting ?? "", true, view.markdown));
    return html`${description(view)}<div class="assistant" part="message greeting">${text}</div>
      ${when(isWelcoming, () => html`<div class="openers" part="welcome">${suggestions(view)}</div>`)}`;
  }
  if (!isWelcoming) return description(view);
  return html`<div class="welcome" part="welcome">
    <p class="headline" dir="auto">${say("welcome")}</p>
    ${description(view)}${suggestions(view)}
  </div>`;
}

function itemList(view: View, items: Item[], first = 0): unknown {
  const isNested = items !== view.state.transcript.items;
  const agents = view.state.runtime?.agents ?? [];
  return repeat(
    items.slice(first),
    (item) => item,
    (item, index) => {
      const place = first + index;
      const opensReply = items[place - 1]?.kind === "user";
      const isOtherAgent = "agent" in item && agents.length > 1 && item.agent !== agents[0];
      const speaker =
        opensReply && isOtherAgent ? html`<p class="speaker">${item.agent}</p>` : nothing;
      return html`${speaker}${itemView(view, item, isNested)}${isNested ? nothing : after(view, items, place)}`;
    },
  );
}

function itemView(view: View, item: Item, isNested: boolean) {
  switch (item.kind) {
    case "user":
      return userMessage(view, item, promptButtons(view, item));
    case "note":
      return note(view, item);
    case "tool_call":
      return toolCard(view, item, isNested, (items, first) => itemList(view, items, first));
    case "thinking":
      return thinking(view, item);
    default:
      return html`<div class="assistant" part=${isNested ? nothing : "message assistant"}>${replyText(view, item)}</div>${sourceList(view, item)}`;
  }
}

function replyText(view: View, item: TextItem) {
  if (mayBeOutput(view.state, item)) return structuredAnswer(view, item);
  return prose(item.text, item.done, view.markdown, item.deadLinks);
}

/** The buttons under the text that ends a reply, and under whatever ends an answer. */
function after(view: View, items: Item[], place: number) {
  const { state, store, say } = view;
  const item = items[place];
  const reply = item?.kind === "text" && item.model !== undefined ? item : undefined;
  // Notes such as "Stopped" come below the buttons.
  let next = place + 1;
  while (items[next]?.kind === "note") next++;
  const isLast = next === items.length;
  const endsAnswer = item?.kind !== "note" && (isLast || items[next]?.kind === "user");
  const prompt = endsAnswer ? promptBefore(items, place) : undefined;
  const hasVersions = prompt && (forkAt(view, prompt)?.answers.length ?? 0) > 1;
  // A request's card stays next to its call, unless the arrows have to come between them.
  const isAwaiting = state.requests.length > 0 && !hasVersions;
  const isWanted = isLast ? isIdle(state) && !isAwaiting : hasVersions;
  if (!reply && !(prompt && isWanted)) return nothing;
  const rated = view.hasFeedback && reply?.messageId ? ratedAt(items, place, reply) : undefined;
  return html`<div class="after">
    ${when(reply, ({ text }) => iconButton("copy", say("copy"), ({ currentTarget }) => copyFrom(currentTarget, store, text)))}
    ${when(rated, (rated) => thumbs(view, rated))}
    ${when(prompt, (prompt) => answerButtons(view, prompt))}
    <small>${reply?.model}</small>
  </div>${when(rated, (rated) => commentForm(view, rated))}`;
}

function ratedAt(items: Item[], place: number, { messageId = "", text }: TextItem): Rated {
  return { message_id: messageId, prompt: promptBefore(items, place)?.text ?? "", reply: text };
}

function promptBefore(items: Item[], place: number) {
  let at = place;
  while (at >= 0 && items[at]?.kind !== "user") at--;
  return items[at] as UserItem | undefined;
}

function userMessage(view: View, item: UserItem, below: unknown, style = "") {
  const { id, text, attachments, deleted, images } = item;
  const { editing } = view.state;
  const otherFiles = attachments.filter((name) => !images.some((each) => each.name === name));
  const chip = (name: string) =>
    deleted?.includes(name) ? deletedChip(view, name) : fileChip(name);
  const files = [...images.map(image), ...otherFiles.map(chip)];
  const words = when(
    text,
    () => html`<div class="words plain" part="user-text" dir="auto">${clipped(view, text)}</div>`,
  );
  return html`<div class="user ${style}" part="message user">
    <span class="unseen">${view.say("you")}</span>
    ${when(files.length, () => html`<div class="row">${files}</div>`)}
    ${editing?.id === id ? editor(view, item, editing.text) : html`${words}${below}`}
  </div>`;
}

function queuedMessage(view: View, item: UserItem, action?: unknown) {
  const below = html`<div class="under"><small>${view.say("queued")}</small>${action}</div>`;
  return userMessage(view, item, below, "queued");
}

function note(view: View, item: NoteItem) {
  const text = "word" in item ? phrase(view, item) : item.text;
  const isWarning = "word" in item && item.isWarning;
  return html`<p class="${isWarning ? "warning" : "remark"} plain" part="note" role=${isWarning ? "alert" : nothing} dir="auto">${clipped(view, text)}</p>`;
}

function phrase({ say, formats }: View, { word, values, waitSeconds }: PhraseItem) {
  return say(word, waitSeconds ? { ...values, wait: formats.duration(waitSeconds) } : values);
}

function thinking(view: View, item: TextItem) {
  const heading = html`<span class=${item.done ? "" : "pulse"}>${view.say(item.done ? "thought" : "thinking")}</span>`;
  return fold(view, item, "thinking", heading, () => prose(item.text, item.done, view.markdown));
}

function sourceList({ say }: View, { sources }: TextItem) {
  if (!sources?.length) return nothing;
  const links = sources.map(({ url, title, heading }) => {
    const place = heading ? html` <span class="quiet">› ${heading}</span>` : nothing;
    return html`<li><a part="source" dir="auto" href=${url}>${title}${place}</a></li>`;
  });
  return html`<div class="sources" part="sources"><small>${say("sources")}</small><ul>${links}</ul></div>`;
}
