// Actions that read, download and delete a conversation's files.
import { dataUrl, download } from "../browser/files.ts";
import type { ShownFile } from "../state/items.ts";
import type { ChatStore } from "../state/store.ts";
import { attempt } from "./problems.ts";
import { refreshConversationState } from "./refresh.ts";

function pythonOf({ state, services }: ChatStore) {
  if (!state.conversation) throw Object.assign(new Error("It is closed."), { kind: "closed" });
  return services.pythonOf(state.conversation);
}

export async function readFile(store: ChatStore, { path, promptId }: ShownFile) {
  return pythonOf(store).call("read_file", [path, promptId ?? null]);
}

/** Null if it is not text. */
export async function readStart(store: ChatStore, file: ShownFile, characters: number) {
  return pythonOf(store).call("read_start", [file.path, file.promptId ?? null, characters]);
}

/** Resolves to a `data:` URL. */
export async function readImageFile(store: ChatStore, file: ShownFile) {
  const blob = await readFile(store, file);
  if (!blob.type.startsWith("image/")) throw new Error(`${file.path} is not an image.`);
  return dataUrl(blob);
}

export function downloadFile(store: ChatStore, file: ShownFile) {
  attempt(store, async () => download(await readFile(store, file), file.path));
}

/** `owner` is the call or the sheet that lists the file. */
export function setPreviewed(
  store: ChatStore,
  owner: { previewed?: Map<string, boolean> },
  path: string,
  isOpen: boolean,
) {
  owner.previewed = new Map(owner.previewed).set(path, isOpen);
  store.host.keepScroll();
  store.notify();
}

/** Draws again whatever could not be downloaded. */
export function retryDownloads(store: ChatStore) {
  store.update({ downloadTries: store.state.downloadTries + 1 });
}

/** Asks to confirm a file's deletion. Without a path, takes that question away. */
export function askToDeleteFile(store: ChatStore, path?: string) {
  store.update({ sheet: { name: "files", selectedId: path } });
  store.host.focus(path ? "delete" : "sheet");
}

export async function deleteFile(store: ChatStore, path: string) {
  askToDeleteFile(store);
  await attempt(store, () => store.state.conversation?.deleteFile(path));
  await refreshConversationState(store);
}
