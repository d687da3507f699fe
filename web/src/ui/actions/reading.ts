// Actions that read from Python what the thread draws: files, structured answers and joined replies.
import type { Conversation } from "../../api.ts";
import type { MessageEnd, PartDelta } from "../../events.ts";
import { dataUrl } from "../browser/files.ts";
import {
  type CallItem,
  displaysOf,
  filesOf,
  type Image,
  type Item,
  isShort,
  type RunFiles,
  type TextItem,
} from "../state/items.ts";
import { mayBeOutput } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import type { Transcript } from "../state/transcript.ts";

/** Reads what these items need, now that they are shown. */
export function readItems(store: ChatStore, items: Item[]) {
  readOutputs(store, items);
  joinReplies(store);
  for (const item of items) {
    for (const image of "images" in item ? item.images : []) {
      // Its name is still shown.
      if (image.url === undefined) readImage(store, image).catch(() => {});
    }
    if (item.kind === "tool_call") readThread(store, item).catch(console.warn);
    if ("run" in item && !item.run.isWanted && mayNameFiles(item)) readRunFiles(store, item.run);
  }
}

/** What a sub-agent or its code made is shown with the call, even while its card is folded. */
async function readThread(store: ChatStore, call: CallItem) {
  const { conversation, transcript, cardFor } = store.state;
  const { subAgent, makesCalls } = cardFor(call.name);
  if (conversation && call.id && !call.thread && (subAgent || makesCalls)) {
    await loadThread(store, conversation, transcript, call);
    store.notify();
  }
  if (call.thread && transcript === store.state.transcript) readItems(store, call.thread);
}

function mayNameFiles(item: TextItem | CallItem) {
  if (item.kind === "tool_call") return filesOf(item).length + displaysOf(item).length > 0;
  return Boolean(item.pieces) || /\][(:]/.test(item.text);
}

/** Also for a run whose files may have changed. One reading at a time, and then one for the rest. */
export async function readRunFiles(store: ChatStore, run: RunFiles) {
  const { conversation } = store.state;
  if (!conversation) return;
  run.isWanted = run.isStale = true;
  if (run.isBeingRead) return;
  Object.assign(run, { isBeingRead: true, isStale: false });
  const python = store.services.pythonOf(conversation);
  // Its branch may have been left meanwhile.
  const files = await python.call("run_files", [run.promptId]).catch(() => undefined);
  Object.assign(run, { isBeingRead: false, isWanted: Boolean(files) });
  if (files && JSON.stringify(files) !== JSON.stringify([...run.files.values()])) {
    run.files = new Map(files.map((file) => [file.path, file]));
    store.notify();
  }
  if (run.isStale) readRunFiles(store, run);
}

async function readImage(store: ChatStore, image: Image) {
  const { conversation } = store.state;
  if (!conversation) return;
  image.url = null;
  const python = store.services.pythonOf(conversation);
  image.url = await dataUrl(await python.call("preview", [image.messageId, image.place]));
  store.notify();
}

/** A reply's text is among the last few items, before any note on how it ended. */
const RECENT_ITEMS = 3;

export function readNewText(store: ChatStore, { parent_call_id }: PartDelta | MessageEnd) {
  const { transcript, team } = store.state;
  joinReplies(store);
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
  if (!conversation || item.isBeingRead || (output?.text === text && output.done === done)) return;
  item.isBeingRead = true;
  const python = store.services.pythonOf(conversation);
  // Its text is then shown as it is.
  const shown = await python.call("shown_output", [item.agent, text, done]).catch(() => null);
  Object.assign(item, { output: { text, done, shown }, isBeingRead: false });
  store.notify();
  readOutputs(store, [item]);
}

function joinReplies(store: ChatStore) {
  for (const item of store.state.transcript.unjoined) joinReply(store, item);
}

/** One joining at a time, each of the latest pieces. */
async function joinReply(store: ChatStore, item: TextItem) {
  const { conversation, transcript } = store.state;
  if (!conversation || item.isBeingRead || !item.pieces) return;
  transcript.unjoined.delete(item);
  item.isBeingRead = true;
  const [texts, done] = [item.pieces.map(({ text }) => text), item.pieces.every((p) => p.done)];
  const python = store.services.pythonOf(conversation);
  const text = await python.call("join_replies", [texts, done]).catch(() => texts.join(""));
  Object.assign(item, { text, done, isBeingRead: false });
  store.notify();
  joinReplies(store);
}

/** A sub-agent that may yet carry on needs its history before its next events come. */
export async function loadWaitingThreads(
  store: ChatStore,
  conversation: Conversation,
  transcript: Transcript,
) {
  for (const call of transcript.calls.values()) {
    if (call.status === "waiting") await loadThread(store, conversation, transcript, call);
  }
  store.notify();
}

/** The main history holds neither a sub-agent's messages nor the calls that code made. */
async function loadThread(
  store: ChatStore,
  conversation: Conversation,
  transcript: Transcript,
  call: CallItem,
) {
  if (call.thread) return;
  const messages = await store.services.pythonOf(conversation).call("light_messages", [call.id]);
  // Its events may have begun meanwhile.
  if (!call.thread) transcript.addHistory(messages, call);
}
