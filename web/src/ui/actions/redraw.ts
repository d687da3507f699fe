// Actions that draw the conversation again, because its earlier messages have changed.
import type { Conversation } from "../../api.ts";
import { field } from "../json.ts";
import type { ChatStore } from "../state/store.ts";
import { Transcript } from "../state/transcript.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { readBranch, setConversationState } from "./refresh.ts";
import { loadWaitingThreads, showTranscript } from "./thread.ts";
import { returnUnstoredPrompts } from "./unconfirmed.ts";

/** `data` is that of a notice, which says how many `messages` the history had at that moment. */
export async function showHistory(store: ChatStore, conversation: Conversation, data: unknown) {
  const [messages, forks, state] = await readBranch(store, conversation);
  const transcript = new Transcript(store.state.cardFor);
  transcript.addHistory(messages.slice(0, Number(field(data, "messages"))));
  await loadWaitingThreads(store, conversation, transcript);
  if (conversation !== store.state.conversation) return undefined;
  store.update({ forks });
  setConversationState(store, state);
  if (field(data, "is_whole") === false) {
    // What a crash has lost stays on screen, where it can still be copied.
    store.state.transcript.items.push({ kind: "note", word: "unsavedLost", isWarning: true });
  } else {
    showTranscript(store, transcript);
  }
  return [...messages, ...state.queued];
}

/** Python has started again after a crash. The log may have more than the last worker could tell. */
export async function showRestart(store: ChatStore, conversation: Conversation, data: unknown) {
  cancelAwaitedRequests(store);
  const { unconfirmed } = store.state;
  const stored = await showHistory(store, conversation, data);
  if (!stored) return;
  const { problem, editing } = store.state;
  store.update({ sending: undefined });
  if (!stored.some(({ id }) => id === editing?.id)) store.update({ editing: undefined });
  if (problem?.source === "load") store.update({ problem: undefined });
  returnUnstoredPrompts(store, stored, unconfirmed);
}
