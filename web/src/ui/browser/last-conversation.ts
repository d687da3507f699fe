// Remembers which conversation each chat had open, for the tab and for the browser.
import type { AppStorage } from "../../client/storage.ts";

export interface Slot {
  number: number;
  /** The chat's order in the page, by which release 0.1 remembered its conversation. */
  position: number;
}

const AREAS = ["sessionStorage", "localStorage"] as const;

export function readLastConversation(storage: AppStorage, { number, position }: Slot) {
  const names = [`last-${number}`, `conversation-${position}`];
  const ids = names.flatMap((name) => AREAS.map((area) => storage.get(area, name)));
  return ids.find(Boolean) ?? undefined;
}

export function saveLastConversation(storage: AppStorage, { number, position }: Slot, id: string) {
  for (const area of AREAS) {
    storage.set(area, `last-${number}`, id);
    // Or a chat in this position on another page would take up the same conversation.
    storage.set(area, `conversation-${position}`, null);
  }
}
