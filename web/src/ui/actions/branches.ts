// Actions that edit a prompt, move between versions, and draw a history that has changed.
import type { Conversation } from "../../api.ts";
import { field } from "../json.ts";
import type { UserItem } from "../state/items.ts";
import { newTranscript } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { cancelAwaitedRequests } from "./awaited.ts";
import { attempt } from "./problems.ts";
import { loadWaitingThreads, readItems } from "./reading.ts";
import { readBranch, setConversationState } from "./refresh.ts";
import { watchRun } from "./runs.ts";
import { showTranscript } from "./thread.ts";
import { setTyped, typedAt } from "./typed.ts";
import { returnUnstoredPrompts } from "./unconfirmed.ts";

export function startEditing(store: ChatStore, { id, text }: UserItem) {
  setTyped(store, id, text);
  store.update({ newestEditor: id });
  store.host.keepScroll();
  store.host.focus("editor");
}

/** The editor stays until the branch is stored, so a failure loses no text. */
export function sendEdit(store: ChatStore, { id, attachments }: UserItem) {
  const { conversation } = store.state;
  const text = typedAt(store.state, id)?.trim() ?? "";
  if (!conversation || conversation.running || !(text || attachments.length)) return;
  store.update({ sentEdit: id });
  store.host.scrollToEnd();
  attempt(store, () => watchRun(store, conversation.edit(id, text)));
}

/** The edit has been stored if its prompt has left the history. */
function closeSentEdit(store: ChatStore, history: { id: string }[]) {
  const { sentEdit } = store.state;
  if (sentEdit && !history.some(({ id }) => id === sentEdit)) setTyped(store, sentEdit);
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
  store.update({ pressedArrow: arrow, sentEdit: undefined });
  store.host.keepScroll();
  attempt(store, () => conversation.switch(messageId));
}

/** Draws the branch that has become current, with as many `messages` as its notice's data says. */
export async function showBranch(store: ChatStore, conversation: Conversation, data: unknown) {
  const [messages, marks, state] = await readBranch(store, conversation);
  if (conversation !== store.state.conversation) return;
  const { transcript, firstShown, pressedArrow } = store.state;
  const kept = transcript.changeHistory(messages.slice(0, Number(field(data, "messages"))));
  closeSentEdit(store, messages);
  store.update({ marks, problem: undefined });
  setConversationState(store, state);
  if (kept < firstShown) showTranscript(store, transcript);
  else readItems(store, transcript.items.slice(kept));
  if (pressedArrow && !conversation.running) store.host.focus("arrow");
  await loadWaitingThreads(store, conversation, transcript);
}

/** `data` is that of a notice, which says how many `messages` the history had at that moment. */
export async function showHistory(store: ChatStore, conversation: Conversation, data: unknown) {
  const [messages, marks, state] = await readBranch(store, conversation);
  const transcript = newTranscript(store.state);
  transcript.addHistory(messages.slice(0, Number(field(data, "messages"))));
  await loadWaitingThreads(store, conversation, transcript);
  if (conversation !== store.state.conversation) return undefined;
  store.update({ marks });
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
  closeSentEdit(store, stored);
  store.update({ sending: undefined, sentEdit: undefined });
  if (store.state.problem?.source === "load") store.update({ problem: undefined });
  returnUnstoredPrompts(store, stored, unconfirmed);
}
