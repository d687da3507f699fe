// Actions that edit a prompt, move between versions, and draw a history that has changed.
import type { Conversation } from "../../api.ts";
import { field } from "../json.ts";
import type { UserItem } from "../state/items.ts";
import type { ChatStore } from "../state/store.ts";
import { Transcript } from "../state/transcript.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { loadPreviews } from "./files.ts";
import { attempt } from "./problems.ts";
import { readBranch, setConversationState } from "./refresh.ts";
import { watchRun } from "./runs.ts";
import { loadWaitingThreads, showTranscript } from "./thread.ts";
import { returnUnstoredPrompts } from "./unconfirmed.ts";

export function startEditing(store: ChatStore, { id, text }: UserItem) {
  store.update({ editing: { id, text } });
  store.host.keepScroll();
  store.host.focus("editor");
}

export function typeEdit(store: ChatStore, text: string) {
  const { editing } = store.state;
  if (editing) store.update({ editing: { ...editing, text } });
}

export function cancelEditing(store: ChatStore) {
  store.update({ editing: undefined });
}

/** The editor stays until the branch is stored, so a failure loses no text. */
export function sendEdit(store: ChatStore) {
  const { conversation, editing } = store.state;
  if (!editing || !conversation || conversation.running) return;
  store.host.scrollToEnd();
  attempt(store, () => watchRun(store, conversation.edit(editing.id, editing.text.trim())));
}

export function regenerate(store: ChatStore, promptId: string) {
  const { conversation } = store.state;
  if (!conversation || conversation.running) return;
  store.host.scrollToEnd();
  attempt(store, () => watchRun(store, conversation.regenerate(promptId)));
}

/** `arrow` names the button that was pressed, whose successor takes the focus. */
export function switchVersion(store: ChatStore, messageId: string, arrow: string) {
  const { conversation } = store.state;
  if (!conversation || conversation.running) return;
  store.update({ pressedArrow: arrow });
  store.host.keepScroll();
  attempt(store, () => conversation.switch(messageId));
}

/** Draws the branch that has become current, with as many `messages` as its notice's data says. */
export async function showBranch(store: ChatStore, conversation: Conversation, data: unknown) {
  const [messages, forks, state] = await readBranch(store, conversation);
  if (conversation !== store.state.conversation) return;
  const { transcript, firstShown, pressedArrow } = store.state;
  const kept = transcript.changeHistory(messages.slice(0, Number(field(data, "messages"))));
  store.update({ forks, editing: undefined, problem: undefined });
  setConversationState(store, state);
  if (kept < firstShown) showTranscript(store, transcript);
  else loadPreviews(store, transcript.items.slice(kept));
  if (pressedArrow && !conversation.running) store.host.focus("arrow");
  await loadWaitingThreads(store, conversation, transcript);
}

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
