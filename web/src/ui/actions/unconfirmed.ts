// Actions that track a prompt until Python has stored it, and return to the box one that it has not.

import type { Conversation } from "../../api.ts";
import type { Notice } from "../../events.ts";
import { newId } from "../ids.ts";
import { field } from "../json.ts";
import type { Prompt, SentPrompt } from "../state/state.ts";
import { type QueuedInput, queuedInput } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { returnToDraft } from "./draft.ts";
import { attempt } from "./problems.ts";
import { refreshConversationState } from "./refresh.ts";

export function trackPrompt(store: ChatStore, prompt: Prompt, id = newId("msg")): SentPrompt {
  const sent = { ...prompt, id, lostFiles: [] };
  store.update({ unconfirmed: [...store.state.unconfirmed, sent] });
  return sent;
}

export function confirmPrompt(store: ChatStore, id: string) {
  store.update({ unconfirmed: store.state.unconfirmed.filter((each) => each.id !== id) });
}

/** A refused prompt goes back in the box. If the worker has gone, only the log can tell. */
export function failPrompt(store: ChatStore, sent: SentPrompt, error: unknown) {
  const kind = field(error, "kind");
  if (kind === "closed" || kind === "internal" || !store.state.unconfirmed.includes(sent)) return;
  confirmPrompt(store, sent.id);
  returnToDraft(store, sent);
}

/** So that the visitor can reword it. An edit is still in its editor. */
export function returnBlockedPrompt(store: ChatStore, { data }: Notice) {
  const [id, text] = [String(field(data, "message_id")), field(data, "prompt")];
  const { unconfirmed, sentEdit } = store.state;
  const sent = unconfirmed.find((each) => each.id === id);
  if (typeof text !== "string" || (sentEdit && !sent)) return;
  confirmPrompt(store, id);
  store.update({ sending: undefined });
  returnToDraft(store, sent ?? { text, files: [] });
}

/** `stored` is what a conversation has as it is opened, and `sent` what it was given before that. */
export function returnUnstoredPrompts(
  store: ChatStore,
  stored: { id: string }[],
  sent = store.state.unconfirmed,
) {
  const lost = sent.filter(({ id }) => !stored.some((each) => each.id === id));
  const lostFiles = [...lost.flatMap((prompt) => prompt.lostFiles), ...store.state.lostFiles];
  const unconfirmed = store.state.unconfirmed.filter((each) => !sent.includes(each));
  store.update({ unconfirmed, lostFiles });
  for (const prompt of lost.toReversed()) returnToDraft(store, prompt);
}

export async function withdrawInput(store: ChatStore, inputs = queuedInput(store.state)) {
  const { conversation } = store.state;
  if (!conversation || !inputs.length) return;
  await attempt(store, async () => {
    for (const input of inputs.toReversed()) await withdraw(store, conversation, input);
  });
  await refreshConversationState(store);
}

async function withdraw(store: ChatStore, conversation: Conversation, input: QueuedInput) {
  // Read first, as they leave with the message.
  const listed = store.state.conversationState?.files ?? [];
  const paths = input.attachments.filter((name) => listed.some(({ path }) => path === name));
  const read = async (path: string) => new File([await conversation.readFile(path)], path);
  const files = await Promise.all(paths.map(read));
  const prompt = trackPrompt(store, { text: input.prompt, files }, input.id);
  try {
    if (await conversation.withdraw(input.id)) returnToDraft(store, prompt);
    confirmPrompt(store, input.id);
  } catch (error) {
    // If the worker has gone, the next opening finds out from the log.
    const kind = field(error, "kind");
    if (kind !== "closed" && kind !== "internal") confirmPrompt(store, input.id);
    throw error;
  }
}
