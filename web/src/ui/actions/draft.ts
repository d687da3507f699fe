// Actions on the draft, the prompt that is in the prompt box.
import { isReadable } from "../browser/files.ts";
import type { Prompt, SentPrompt } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { dismissFailedAction } from "./problems.ts";

/** Records what the visitor has typed. */
export function typeDraft(store: ChatStore, text: string) {
  store.update({ draft: { ...store.state.draft, text } });
}

/** Draws at once, as a key pressed before the next frame would bring the old text back. */
export function replaceDraft(store: ChatStore, draft: Prompt) {
  store.update({ draft });
  store.host.drawNow();
}

/** Puts a prompt that was not sent back in the box, before what is there. */
export function returnToDraft(store: ChatStore, { text, files }: Prompt) {
  const { draft } = store.state;
  replaceDraft(store, {
    text: [text, draft.text].filter(Boolean).join("\n\n"),
    files: [...files, ...draft.files],
  });
  removeUnreadable(store, files);
}

async function removeUnreadable(store: ChatStore, files: File[]) {
  const results = await Promise.all(files.map(isReadable));
  const unreadable = files.filter((_, index) => !results[index]);
  if (!unreadable.length) return;
  for (const file of unreadable) removeFile(store, file);
  // If they have just failed to be sent, the warning takes the error's place.
  dismissFailedAction(store);
  const names = [...store.state.unreadableFiles, ...unreadable.map(({ name }) => name)];
  store.update({ unreadableFiles: names });
}

export function addFiles(store: ChatStore, added: File[]) {
  const { draft, lostFiles } = store.state;
  const files = [...draft.files, ...added];
  store.update({
    draft: { ...draft, files },
    lostFiles: lostFiles.filter((name) => !files.some((file) => file.name === name)),
    unreadableFiles: [],
  });
  removeUnreadable(store, added);
}

/** The next page has what was not sent. */
export function clearUnsent(store: ChatStore) {
  store.update({ waiting: [], unconfirmed: [], lostFiles: [], typed: {} });
  replaceDraft(store, { text: "", files: [] });
}

/** What the visitor has typed goes on to the store that takes this one's place. */
export function passUnsent({ state }: ChatStore, next: ChatStore) {
  next.update({ draft: state.draft, waiting: state.waiting });
}

export function restoreUnconfirmed(store: ChatStore, earlier: SentPrompt[]) {
  const { unconfirmed } = store.state;
  const added = earlier.filter(({ id }) => !unconfirmed.some((each) => each.id === id));
  store.update({ unconfirmed: [...added, ...unconfirmed] });
}

/** After a reload: `names` were attached, and `files` are those that could be kept. */
export function restoreFiles(store: ChatStore, names: string[], files: File[]) {
  store.update({ lostFiles: names });
  addFiles(store, files);
}

export function removeFile(store: ChatStore, file: File) {
  const { draft } = store.state;
  store.update({ draft: { ...draft, files: draft.files.filter((each) => each !== file) } });
}
