// Actions on stored conversations: switch, rename, export, import and delete.
import type { Conversation, TransferOptions } from "../../api.ts";
import { download } from "../browser/files.ts";
import { type ChatState, isRunning, type Sheet } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { openConversation, startRuntime } from "./connection.ts";
import { attempt } from "./problems.ts";
import { refreshHistory } from "./refresh.ts";
import { forgetTyped } from "./typed.ts";

const EXTENSIONS = { json: "json", markdown: "md" };

/** The visitor's own choice, so it moves the focus. Without an id, a new conversation. */
export function switchConversation(store: ChatStore, id?: string) {
  store.update({ sheet: undefined });
  if (isRunning(store.state) && id !== store.state.conversationId) {
    store.update({ leavingFor: { id } });
    store.host.focus("stay");
  } else {
    store.host.focus("prompt");
    openConversation(store, id);
  }
}

export function confirmLeaving(store: ChatStore) {
  const { leavingFor } = store.state;
  cancelLeaving(store);
  if (leavingFor) openConversation(store, leavingFor.id);
}

export function cancelLeaving(store: ChatStore) {
  store.update({ leavingFor: undefined });
  store.host.focus("prompt");
}

/** Shows one conversation's actions, or hides them if they are shown. */
export function toggleActions(store: ChatStore, id: string) {
  const isSelected = store.state.sheet?.selectedId === id;
  updateSheet(store, { selectedId: isSelected ? undefined : id, step: undefined });
}

/** Asks for a new title, or to confirm a deletion. Without a step, goes back to the actions. */
export function showStep(store: ChatStore, step?: Sheet["step"]) {
  updateSheet(store, { step });
  store.host.focus(step ?? "sheet");
}

export function renameConversation(store: ChatStore, id: string, title: string) {
  return withConversation(store, id, (conversation) => conversation.rename(title));
}

export function exportConversation(
  store: ChatStore,
  id: string,
  title: string,
  format: keyof typeof EXTENSIONS,
) {
  const name = `${title.replaceAll("/", " ").slice(0, 60)}.${EXTENSIONS[format]}`;
  return transfer(store, "exporting", (options) =>
    withConversation(store, id, async (conversation) => {
      const whole =
        format === "json" ? conversation.exportFile(options) : conversation.export(format);
      download(await whole, name);
    }),
  );
}

/** Opens the last of them. */
export function importConversations(store: ChatStore, files: File[]) {
  return transfer(store, "importing", (options) =>
    attempt(store, async () => {
      await startRuntime(store);
      let id: string | undefined;
      for (const file of files) {
        id = await store.state.runtime?.importConversation(file, options);
        await refreshHistory(store);
      }
      // If the visitor has gone back to their conversation meanwhile, they stay there.
      if (id && store.state.sheet) switchConversation(store, id);
    }),
  );
}

/** Tries to store a conversation that is only in memory. */
export function saveAgain(store: ChatStore) {
  const { conversation } = store.state;
  if (conversation)
    attempt(store, () => store.services.pythonOf(conversation).call("save_again", []));
}

export function deleteConversation(store: ChatStore, id: string) {
  return changeHistory(store, async () => {
    // Not awaited: once it has closed, another tab may take it.
    if (id === store.state.conversationId) openConversation(store);
    await store.state.runtime?.deleteConversation(id);
    forgetTyped(store, id);
  });
}

/** Shows the progress of an export or import. There is one at a time. */
async function transfer(
  store: ChatStore,
  word: NonNullable<ChatState["transfer"]>["word"],
  work: (options: TransferOptions) => Promise<unknown>,
) {
  if (store.state.transfer) return;
  const onProgress = (share: number) => store.update({ transfer: { word, share } });
  onProgress(0);
  await work({ onProgress });
  store.update({ transfer: undefined });
}

function updateSheet(store: ChatStore, changes: Partial<Sheet>) {
  const { sheet } = store.state;
  if (sheet) store.update({ sheet: { ...sheet, ...changes } });
}

async function changeHistory(store: ChatStore, change: () => Promise<void>) {
  updateSheet(store, { step: undefined });
  if (await attempt(store, change)) await refreshHistory(store);
}

/** Opens a stored conversation for one piece of work. The chat's own stays open afterwards. */
function withConversation(
  store: ChatStore,
  id: string,
  work: (opened: Conversation) => Promise<void>,
) {
  return changeHistory(store, async () => {
    const conversation = await store.state.runtime?.conversation({ id });
    if (!conversation) return;
    try {
      await work(conversation);
    } finally {
      if (id !== store.state.conversationId) await conversation.close();
    }
  });
}
