// Actions that decide how much of the thread is shown.
import type { Item } from "../state/items.ts";
import type { ChatStore } from "../state/store.ts";
import type { Transcript } from "../state/transcript.ts";
import { readItems } from "./reading.ts";

/** How many items of a history are shown at a time, and how many of those are added in one frame. */
const ITEMS_PER_PAGE = 40;
const ITEMS_PER_FRAME = 4;

/** Shows a transcript from its end. */
export function showTranscript(store: ChatStore, transcript: Transcript) {
  const count = transcript.items.length;
  store.update({ transcript, firstShown: count, firstWanted: Math.max(0, count - ITEMS_PER_PAGE) });
  showMoreItems(store);
}

/** Takes one frame's step towards the first item that is wanted. */
export function showMoreItems(store: ChatStore) {
  const { transcript, firstShown, firstWanted } = store.state;
  const { items } = transcript;
  let first = Math.max(firstWanted, firstShown - ITEMS_PER_FRAME);
  // A series of steps is one line, which must count them all.
  while (isStep(items[first]) && isStep(items[first - 1])) first--;
  store.update({ firstShown: first });
  readItems(store, items.slice(first, firstShown));
}

const isStep = (item?: Item) => item?.kind === "tool_call" || item?.kind === "thinking";

export function showEarlierPage(store: ChatStore) {
  const { firstShown, firstWanted } = store.state;
  if (firstShown === 0 || firstShown > firstWanted) return;
  store.host.holdScroll();
  store.update({ firstWanted: Math.max(0, firstShown - ITEMS_PER_PAGE) });
  showMoreItems(store);
}

export function showLatest(store: ChatStore) {
  store.host.scrollToEnd();
}

export function setScrolledAway(store: ChatStore, scrolledAway: boolean) {
  if (scrolledAway !== store.state.scrolledAway) store.update({ scrolledAway });
}
