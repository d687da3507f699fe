// Notes which conversation this chat has open, for the next page to take up.
import { readLastConversation, saveLastConversation } from "../browser/last-conversation.ts";
import type { ChatStore } from "../state/store.ts";

/** The id that this tab, or else this browser, last used for this chat. */
export function lastConversationId({ storage, host }: ChatStore) {
  const slot = host.slot();
  return storage && slot && readLastConversation(storage, slot);
}

export function saveConversationId({ storage, host, state }: ChatStore) {
  const slot = host.slot();
  if (storage && slot && state.conversationId) {
    saveLastConversation(storage, slot, state.conversationId);
  }
}
