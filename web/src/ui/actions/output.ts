// Actions that have Python read a structured answer out of a reply's text.
import type { MessageEnd, PartDelta } from "../../events.ts";
import { type Item, isShort, type TextItem } from "../state/items.ts";
import { mayBeOutput } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";

/** A reply's text is among the last few items, before any note on how it ended. */
const RECENT_ITEMS = 3;

export function readNewOutputs(store: ChatStore, { parent_call_id }: PartDelta | MessageEnd) {
  const { transcript, team } = store.state;
  if (!team?.with_output.length) return;
  const items = parent_call_id ? transcript.calls.get(parent_call_id)?.thread : transcript.items;
  readOutputs(store, items?.slice(-RECENT_ITEMS) ?? []);
}

export function readOutputs(store: ChatStore, items: Item[]) {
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
