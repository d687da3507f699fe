// Actions on what is typed in an editor, a comment or a request's card, until it is sent.
import type { ChatState } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";

/** By the id of the message or the request. Undefined unless its field is open. */
export const typedAt = ({ typed, conversationId = "" }: ChatState, messageId: string) =>
  typed[conversationId]?.[messageId];

/** Opens the field if need be. Without a text, closes it. */
export function setTyped(store: ChatStore, messageId: string, text?: string) {
  const { typed, conversationId = "" } = store.state;
  const texts = { ...typed[conversationId], [messageId]: text };
  store.update({ typed: { ...typed, [conversationId]: texts } });
}

export function closeEmptyFields(store: ChatStore) {
  const { typed, conversationId = "" } = store.state;
  for (const [id, text] of Object.entries(typed[conversationId] ?? {})) {
    if (text === "") setTyped(store, id);
  }
}

/** For a conversation that has been deleted. */
export function forgetTyped(store: ChatStore, conversationId: string) {
  store.update({ typed: { ...store.state.typed, [conversationId]: undefined } });
}
