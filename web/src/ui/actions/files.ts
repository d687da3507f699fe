// Actions that read from Python what the thread draws: files, previews and structured answers.

import type { MessageEnd, PartDelta } from "../../events.ts";
import { dataUrl, download } from "../browser/files.ts";
import { fileNamedBy } from "../file-links.ts";
import {
  type CallItem,
  filesOf,
  type Image,
  type Item,
  isHtml,
  isShort,
  MAX_HTML_CHARACTERS,
  shownFilesOf,
  type TextItem,
} from "../state/items.ts";
import { mayBeOutput } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { attempt } from "./problems.ts";
import { refreshConversationState } from "./refresh.ts";

const MAX_PREVIEW_BYTES = 10e6;
const IMAGE_PATH = /\.(png|jpe?g|gif|webp|svg)$/i;

/** The path of the conversation's file that a link in a reply names, if there is one. */
export function findLinkedFile({ state }: ChatStore, link: string) {
  if (/^((https?|mailto|tel|data):|\/\/|#)/i.test(link)) return undefined;
  // A reply can come before the state that lists the file it names.
  const written = [...state.transcript.calls.values()]
    .flatMap(filesOf)
    .filter((file) => !file.deleted);
  const paths = [...(state.conversationState?.files ?? []), ...written].map(({ path }) => path);
  return fileNamedBy(link, paths);
}

export function downloadFile(store: ChatStore, path: string) {
  const { conversation } = store.state;
  if (conversation) attempt(store, async () => download(await conversation.readFile(path), path));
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

/** Resolves to a `data:` URL. */
export async function readImage(store: ChatStore, path: string) {
  const blob = await store.state.conversation?.readFile(path);
  if (!blob?.type.startsWith("image/")) throw new Error(`${path} is not an image.`);
  return dataUrl(blob);
}

async function readText({ state }: ChatStore, path: string) {
  return (await state.conversation?.readFile(path))?.text() ?? null;
}

/** Reads these items' structured answers, large images and the files that their calls wrote. */
export function loadPreviews(store: ChatStore, items: Item[]) {
  readOutputs(store, items);
  for (const image of items.flatMap((item) => ("images" in item ? item.images : []))) {
    // Its name is still shown.
    if (image.url === undefined) loadImage(store, image).catch(() => {});
  }
  for (const call of items) {
    if (call.kind !== "tool_call") continue;
    loadPreviews(store, call.thread ?? []);
    for (const { path, size, deleted } of shownFilesOf(call)) {
      const isImage = IMAGE_PATH.test(path) && size <= MAX_PREVIEW_BYTES;
      const isPage = isHtml(path) && size <= MAX_HTML_CHARACTERS;
      if (deleted || !(isImage || isPage) || call.previews.has(path)) continue;
      call.previews.set(path, null);
      (isImage ? readImage : readText)(store, path).then(
        (content) => setPreview(store, call, path, content),
        // Its download is still offered.
        () => {},
      );
    }
  }
}

async function loadImage(store: ChatStore, image: Image) {
  const { conversation } = store.state;
  if (!conversation) return;
  image.url = null;
  const python = store.services.pythonOf(conversation);
  image.url = await dataUrl(await python.call("preview", [image.messageId, image.place]));
  store.notify();
}

/** Null hides an image that the browser cannot decode. */
export function setPreview(store: ChatStore, call: CallItem, path: string, content: string | null) {
  call.previews.set(path, content);
  store.notify();
}

/** A reply's text is among the last few items, before any note on how it ended. */
const RECENT_ITEMS = 3;

export function readNewOutputs(store: ChatStore, { parent_call_id }: PartDelta | MessageEnd) {
  const { transcript, team } = store.state;
  if (!team?.with_output.length) return;
  const items = parent_call_id ? transcript.calls.get(parent_call_id)?.thread : transcript.items;
  readOutputs(store, items?.slice(-RECENT_ITEMS) ?? []);
}

function readOutputs(store: ChatStore, items: Item[]) {
  for (const item of items) {
    if (item.kind === "text" && mayBeOutput(store.state, item) && isShort(item))
      readOutput(store, item);
  }
}

/** One reading at a time, each of the latest text. */
async function readOutput(store: ChatStore, item: TextItem) {
  const { conversation } = store.state;
  const { text, done, output } = item;
  if (!conversation || item.isReadingOutput || (output?.text === text && output.done === done))
    return;
  item.isReadingOutput = true;
  const python = store.services.pythonOf(conversation);
  // Its text is then shown as it is.
  const shown = await python.call("shown_output", [item.agent, text, done]).catch(() => null);
  Object.assign(item, { output: { text, done, shown }, isReadingOutput: false });
  store.notify();
  readOutputs(store, [item]);
}
