// The messages, or a welcome where there are none.
import { repeat } from "lit/directives/repeat.js";
import { html, nothing } from "lit/html.js";
import type { Chat } from "../chat.ts";
import type { Letter } from "../outbox.ts";
import { prose } from "../prose/prose.ts";
import { type Call, field, type Item, type Said, type Written } from "../transcript.ts";
import { button, icon, iconButton, when } from "./controls.ts";
import { clipped, fold, picture } from "./pieces.ts";
import { toolCall } from "./tool.ts";

export function thread(chat: Chat) {
  const { say, session, outbox, first } = chat;
  const all = session.transcript.items;
  const queued = (session.state?.queued ?? []).filter(
    ({ kind }) => kind !== "result" && !(kind === "prompt" && outbox.sending),
  );
  const unsent = ({ text, files }: Letter, isQueued = true) =>
    said(chat, { kind: "user", text, names: files.map((file) => file.name), images: [] }, isQueued);
  const isEmpty = !(all.length || queued.length || outbox.sending || outbox.waiting.length);
  const last = all.at(-1);
  const showsLife =
    last &&
    !outbox.sending &&
    ("done" in last ? !last.done : "status" in last && last.status === "running");
  const isWorking = session.running && !showsLife && !session.keys.asking.size;
  return html`${isEmpty && !session.problem ? welcome(chat) : when(!first, () => description(chat))}
    ${when(first, () => button(say("earlier"), () => chat.showEarlier(), "earlier"))}
    ${items(chat, all, first)}
    ${outbox.sending ? unsent(outbox.sending, false) : nothing}
    ${when(isWorking, () => html`<div class="working" role="img" aria-label=${say("working")}><i></i><i></i><i></i></div>`)}
    ${queued.map(({ text }) => unsent({ text, files: [] }))}
    ${outbox.waiting.map((letter) => unsent(letter))}`;
}

function description({ session }: Chat) {
  const text = session.manifest?.description;
  return when(
    text,
    () => html`<p class="description quiet" part="description" dir="auto">${text}</p>`,
  );
}

function welcome(chat: Chat) {
  const { manifest } = chat.session;
  const suggest = (text: string) =>
    html`<button class="button" part="suggestion" dir="auto" @click=${() => chat.submit(false, text)}>${text}</button>`;
  return when(
    manifest,
    () => html`<div class="welcome" part="welcome">
      <p class="greeting" dir="auto">${chat.say("welcome")}</p>
      ${description(chat)}
      <div class="suggestions">${manifest?.suggestions.map(suggest)}</div>
    </div>`,
  );
}

function items(chat: Chat, all: Item[], first = 0): unknown {
  const isMain = all === chat.session.transcript.items;
  const [usual, other] = chat.session.runtime?.agents ?? [];
  return repeat(
    all.slice(first),
    (item) => item,
    (item, index) => {
      if (item.kind === "user") return said(chat, item);
      if (item.kind === "remark") {
        const text = item.word ? chat.say(item.word, item.values) : (item.text ?? "");
        return html`<p class="remark plain" part="note" dir="auto">${clipped(chat, text)}</p>`;
      }
      const opensReply = all[first + index - 1]?.kind === "user";
      const isNamed = opensReply && other && item.agent !== usual;
      return html`${when(isNamed, () => html`<p class="speaker">${item.agent}</p>`)}${
        item.kind === "tool_call"
          ? when(!(isMain && isInTaskList(item)), () =>
              toolCall(chat, item, (below) => items(chat, below)),
            )
          : written(chat, item, isMain)
      }`;
    },
  );
}

/** The task list shows what such a call did, so it needs a card only if it went wrong. */
const isInTaskList = ({ name, status, details }: Call) =>
  name === "update_tasks" && (/^(waiting|running)$/.test(status) || field(details, "tasks"));

function said(chat: Chat, { text, names, images }: Said, isQueued = false) {
  const chips = names.filter((name) => !images.some((image) => image.name === name));
  return html`<div class="user ${isQueued ? "queued" : ""}" part="message user">
    <span class="unseen">${chat.say("you")}</span>
    ${when(
      names.length + images.length,
      () =>
        html`<div class="row">${images.map(picture)}${chips.map(
          (name) => html`<span class="chip" part="file">${icon("file")}<bdi>${name}</bdi></span>`,
        )}</div>`,
    )}
    ${when(text, () => html`<div class="words plain" part="user-text" dir="auto">${clipped(chat, text)}</div>`)}
    ${when(isQueued, () => html`<small>${chat.say("queued")}</small>`)}
  </div>`;
}

function written(chat: Chat, item: Written, isMain: boolean) {
  const { say } = chat;
  const body = () => prose(item.text, item.done, chat);
  if (item.kind === "thinking") {
    const label = html`<span class=${item.done ? "" : "pulse"}>${say(item.done ? "thought" : "thinking")}</span>`;
    return fold(chat, item, "thinking", label, body);
  }
  return html`<div class="assistant" part=${isMain ? "message assistant" : nothing}>${body()}</div>
    ${when(
      isMain && item.model !== undefined,
      () => html`<div class="after">
        ${iconButton("copy", say("copy"), ({ currentTarget }) => chat.copy(item.text, currentTarget))}
        <small>${item.model}</small>
      </div>`,
    )}`;
}
