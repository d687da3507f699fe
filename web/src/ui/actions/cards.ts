// Actions that open and fold cards, and series of them.
import type { CallItem, TextItem } from "../state/items.ts";
import type { ChatStore } from "../state/store.ts";
import { readItems } from "./reading.ts";
import { loadThread } from "./thread.ts";

/** Opens or folds a card or a model's thinking. */
export async function setExpanded(store: ChatStore, item: TextItem | CallItem, expanded: boolean) {
  item.expanded = expanded;
  store.notify();
  const { conversation, transcript, cardFor } = store.state;
  if (!expanded || !conversation || item.kind !== "tool_call") return;
  const { subAgent, makesCalls } = cardFor(item.name);
  if (!item.id || !(subAgent || makesCalls)) return;
  await loadThread(store, conversation, transcript, item).catch(console.warn);
  if (transcript === store.state.transcript) readItems(store, [item]);
  store.notify();
}

export function toggleSeries(store: ChatStore, steps: (TextItem | CallItem)[]) {
  const isOpen = !steps.some(({ isSeriesOpen }) => isSeriesOpen);
  for (const step of steps)
    Object.assign(step, { isSeriesOpen: isOpen }, !isOpen && { expanded: false });
  store.host.keepScroll();
  store.notify();
}
