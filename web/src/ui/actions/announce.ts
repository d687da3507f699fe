// Actions that tell screen readers what has happened.
import type { AgentEvent } from "../../events.ts";
import { askerOf } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { noteUnder, textOf } from "../state/transcript.ts";
import { titleOf } from "../tools/titles.ts";
import { translator } from "../words.ts";

const MAX_CHARACTERS = 4000;
const LIFETIME_MS = 3000;
const MARKDOWN_MARKS = /\]\([^)]*\)|[*`#|[]+|-{3,}/g;

export function announce(store: ChatStore, text: string) {
  const announcement = { text };
  store.update({ announcements: [...store.state.announcements, announcement] });
  // Left there, it would be met a second time by someone reading through the page.
  setTimeout(() => {
    const announcements = store.state.announcements.filter((each) => each !== announcement);
    store.update({ announcements });
  }, LIFETIME_MS);
}

export function announceEvent(store: ChatStore, event: AgentEvent) {
  if (event.type === "approval_requested") {
    const say = translator(store.state.words);
    announce(store, say("approval", { name: titleOf(say, store.state.cardFor, event) }));
  } else if (event.type === "question_asked") {
    const say = translator(store.state.words);
    const asker = say("asks", { name: askerOf(store.state, event) ?? say("title") });
    const text = event.question.slice(0, MAX_CHARACTERS).replace(MARKDOWN_MARKS, "");
    announce(store, `${asker} ${text}`);
  } else if (event.type === "message_end" && event.message.role === "assistant") {
    if (event.discarded || event.parent_call_id) return;
    const text = textOf(event.message.parts).slice(0, MAX_CHARACTERS);
    if (text) announce(store, text.replace(MARKDOWN_MARKS, ""));
    const word = noteUnder(event.message);
    if (word) announce(store, translator(store.state.words)(word));
  }
}
