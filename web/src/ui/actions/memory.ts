// Actions on what the agent remembers across conversations.
import type { ChatStore } from "../state/store.ts";
import { attempt } from "./problems.ts";

/** Does nothing unless their sheet is open. Another tab may have changed them. */
export async function refreshMemories(store: ChatStore) {
  const { conversation, sheet } = store.state;
  if (!conversation || sheet?.name !== "memory") return;
  await attempt(store, async () => {
    const memories = await conversation.memories();
    if (store.state.sheet?.name === "memory") store.update({ sheet: { ...sheet, memories } });
  });
}

export async function forgetMemory(store: ChatStore, id: string) {
  const { conversation } = store.state;
  if (await attempt(store, () => conversation?.forgetMemory(id))) await refreshMemories(store);
}
