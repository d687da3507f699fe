// Actions that take queued input back from Python, and return it to the prompt box.
import type { Conversation } from "../../api.ts";
import { field } from "../json.ts";
import { type QueuedInput, queuedInput } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { returnToDraft } from "./draft.ts";
import { attempt } from "./problems.ts";
import { refreshConversationState } from "./refresh.ts";
import { confirmPrompt, trackPrompt } from "./unconfirmed.ts";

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
