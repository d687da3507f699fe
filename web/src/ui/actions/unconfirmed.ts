// Actions that track a prompt from when Python is given it until it is known to be stored, or not.

import type { Notice } from "../../events.ts";
import { newId } from "../ids.ts";
import { field } from "../json.ts";
import type { Prompt, SentPrompt } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { returnToDraft } from "./draft.ts";

export function trackPrompt(store: ChatStore, prompt: Prompt, id = newId("msg")): SentPrompt {
  const sent = { ...prompt, id, lostFiles: [] };
  store.update({ unconfirmed: [...store.state.unconfirmed, sent] });
  return sent;
}

export function confirmPrompt(store: ChatStore, id: string) {
  store.update({ unconfirmed: store.state.unconfirmed.filter((each) => each.id !== id) });
}

/** A refused prompt goes back in the box. If the worker has gone, only the log can tell. */
export function failPrompt(store: ChatStore, sent: SentPrompt, error: unknown) {
  const kind = field(error, "kind");
  if (kind === "closed" || kind === "internal" || !store.state.unconfirmed.includes(sent)) return;
  confirmPrompt(store, sent.id);
  returnToDraft(store, sent);
}

/** So that the visitor can reword it. An edit is still in its editor. */
export function returnBlockedPrompt(store: ChatStore, { data }: Notice) {
  const [id, text] = [String(field(data, "message_id")), field(data, "prompt")];
  const { unconfirmed, editing } = store.state;
  const sent = unconfirmed.find((each) => each.id === id);
  if (typeof text !== "string" || (editing && !sent)) return;
  confirmPrompt(store, id);
  store.update({ sending: undefined });
  returnToDraft(store, sent ?? { text, files: [] });
}

/** `stored` is what a conversation has as it is opened, and `sent` what it was given before that. */
export function returnUnstoredPrompts(
  store: ChatStore,
  stored: { id: string }[],
  sent = store.state.unconfirmed,
) {
  const lost = sent.filter(({ id }) => !stored.some((each) => each.id === id));
  const lostFiles = [...lost.flatMap((prompt) => prompt.lostFiles), ...store.state.lostFiles];
  const unconfirmed = store.state.unconfirmed.filter((each) => !sent.includes(each));
  store.update({ unconfirmed, lostFiles });
  for (const prompt of lost.toReversed()) returnToDraft(store, prompt);
}
