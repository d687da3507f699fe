// Actions that open and fold cards, and series of them.
import type { CallItem, TextItem } from "../state/items.ts";
import type { ChatStore } from "../state/store.ts";

/** Opens or folds a card or a model's thinking. */
export function setExpanded(store: ChatStore, item: TextItem | CallItem, expanded: boolean) {
  item.expanded = expanded;
  store.notify();
}

export function toggleSeries(store: ChatStore, steps: (TextItem | CallItem)[]) {
  const isOpen = !steps.some(({ isSeriesOpen }) => isSeriesOpen);
  for (const step of steps)
    Object.assign(step, { isSeriesOpen: isOpen }, !isOpen && { expanded: false });
  store.host.keepScroll();
  store.notify();
}
