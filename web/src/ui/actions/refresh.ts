// Actions that read again what Python or the browser holds.
import type { Conversation } from "../../api.ts";
import type { ConversationState } from "../../events.ts";
import { listKeys } from "../browser/saved-keys.ts";
import { withRequestsOf } from "../state/requests.ts";
import type { ChatStore } from "../state/store.ts";
import { attempt } from "./problems.ts";

export function setConversationState(store: ChatStore, conversationState?: ConversationState) {
  const requests = withRequestsOf(store.state.requests, conversationState);
  store.update({ conversationState, requests });
}

export async function refreshConversationState(store: ChatStore) {
  const { conversation } = store.state;
  const latest = await conversation?.state().catch(() => undefined);
  if (latest && conversation === store.state.conversation) setConversationState(store, latest);
}

/** Lists the stored conversations, if their sheet is open and Python has loaded. */
export async function refreshHistory(store: ChatStore) {
  const { runtime, sheet } = store.state;
  if (!runtime || sheet?.name !== "history") return;
  await attempt(store, async () => {
    const conversations = await runtime.conversations();
    const { sheet } = store.state;
    if (sheet?.name === "history") store.update({ sheet: { ...sheet, conversations } });
  });
}

/** Another tab or element may have changed them. */
export function refreshSavedKeys(store: ChatStore) {
  if (store.storage) store.update({ savedKeys: listKeys(store.storage) });
}

/** The current branch's messages, their marks and the conversation's state. */
export function readBranch(store: ChatStore, conversation: Conversation) {
  const python = store.services.pythonOf(conversation);
  return Promise.all([
    python.call("light_messages", [null]),
    python.call("marks", []),
    conversation.state(),
  ]);
}

export async function refreshMarks(store: ChatStore) {
  const { conversation } = store.state;
  const python = conversation && store.services.pythonOf(conversation);
  const marks = await python?.call("marks", []).catch(() => undefined);
  if (marks && conversation === store.state.conversation) store.update({ marks });
}

export async function forgetMemory(store: ChatStore, id: string) {
  const { conversation } = store.state;
  if (!(await attempt(store, () => conversation?.forgetMemory(id)))) return;
  await Promise.all([refreshMemories(store), refreshMarks(store)]);
}

/** Does nothing unless their sheet is open. Another tab may have changed them. */
export async function refreshMemories(store: ChatStore) {
  const { conversation, sheet } = store.state;
  if (!conversation || sheet?.name !== "memory") return;
  await attempt(store, async () => {
    const memories = await conversation.memories();
    if (store.state.sheet?.name === "memory") store.update({ sheet: { ...sheet, memories } });
  });
}
