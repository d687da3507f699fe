// The action that catches the chat up after Python has crashed and started again.
import type { Conversation } from "../../api.ts";
import { field } from "../json.ts";
import type { ChatStore } from "../state/store.ts";
import { Transcript } from "../state/transcript.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { readBranch, setConversationState } from "./refresh.ts";
import { loadWaitingThreads, showTranscript } from "./thread.ts";
import { returnUnstoredPrompts } from "./unconfirmed.ts";

/** Draws the log, which may have more than the last worker could tell. `data` is the notice's. */
export async function showRestart(store: ChatStore, conversation: Conversation, data: unknown) {
  cancelAwaitedRequests(store);
  const { unconfirmed } = store.state;
  const [messages, forks, state] = await readBranch(store, conversation);
  if (conversation !== store.state.conversation) return;
  if (field(data, "is_whole")) {
    const transcript = new Transcript(store.state.cardFor);
    transcript.addHistory(messages.slice(0, Number(field(data, "messages"))));
    await loadWaitingThreads(store, conversation, transcript);
    showTranscript(store, transcript);
  } else {
    // What was lost stays on screen, where it can still be copied.
    store.state.transcript.items.push({ kind: "note", word: "unsavedLost", isWarning: true });
  }
  const { problem, editing } = store.state;
  const isStillThere = messages.some(({ id }) => id === editing?.id);
  store.update({ forks, sending: undefined, editing: isStillThere ? editing : undefined });
  if (problem?.source === "load") store.update({ problem: undefined });
  setConversationState(store, state);
  returnUnstoredPrompts(store, [...messages, ...state.queued], unconfirmed);
}
