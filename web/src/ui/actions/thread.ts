// Actions that decide how much of the thread is shown.
import type { Conversation } from "../../api.ts";
import type { CallItem, TextItem } from "../state/items.ts";
import type { ChatStore } from "../state/store.ts";
import type { Transcript } from "../state/transcript.ts";
import { loadPreviews } from "./files.ts";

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
  const first = Math.max(firstWanted, firstShown - ITEMS_PER_FRAME);
  store.update({ firstShown: first });
  loadPreviews(store, transcript.items.slice(first, firstShown));
}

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

/** Opens or folds a card or a model's thinking. */
export async function setExpanded(store: ChatStore, item: TextItem | CallItem, expanded: boolean) {
  item.expanded = expanded;
  store.notify();
  const { conversation, transcript, cardFor } = store.state;
  if (!expanded || !conversation || item.kind !== "tool_call") return;
  const { subAgent, makesCalls } = cardFor(item.name);
  if (!item.id || !(subAgent || makesCalls)) return;
  await loadThread(store, conversation, transcript, item).catch(console.warn);
  if (transcript === store.state.transcript) loadPreviews(store, [item]);
  store.notify();
}

/** A sub-agent that may yet carry on needs its history before its next events come. */
export async function loadWaitingThreads(
  store: ChatStore,
  conversation: Conversation,
  transcript: Transcript,
) {
  for (const call of transcript.calls.values()) {
    if (call.status === "waiting") await loadThread(store, conversation, transcript, call);
  }
  store.notify();
}

/** The main history holds neither a sub-agent's messages nor the calls that code made. */
async function loadThread(
  store: ChatStore,
  conversation: Conversation,
  transcript: Transcript,
  call: CallItem,
) {
  if (call.thread) return;
  const messages = await store.services.pythonOf(conversation).call("light_messages", [call.id]);
  // Its events may have begun meanwhile.
  if (!call.thread) transcript.addHistory(messages, call);
}
