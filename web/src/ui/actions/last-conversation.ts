// Remembers which conversation each chat had open, for the tab and for the browser.
import type { ChatStore } from "../state/store.ts";

const AREAS = ["sessionStorage", "localStorage"] as const;

/** The id that this tab, or else this browser, last used. Release 0.1 stored it by position. */
export function lastConversationId({ storage, host }: ChatStore) {
  const slot = host.slot();
  if (!storage || !slot) return undefined;
  const names = [`last-${slot.number}`, `conversation-${slot.position}`];
  const ids = names.flatMap((name) => AREAS.map((area) => storage.get(area, name)));
  return ids.find(Boolean) ?? undefined;
}

export function saveConversationId({ storage, host, state }: ChatStore) {
  const slot = host.slot();
  if (!storage || !slot || !state.conversationId) return;
  for (const area of AREAS) {
    storage.set(area, `last-${slot.number}`, state.conversationId);
    // Or a chat in this position on another page would take up the same conversation.
    storage.set(area, `conversation-${slot.position}`, null);
  }
}
