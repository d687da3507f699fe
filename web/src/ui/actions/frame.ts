// Actions on the chat's frame: the bubble, the sheets and the target for dropped files.
import type { Sheet } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { startRuntime } from "./connection.ts";
import { refreshStoredModels } from "./local-models.ts";
import { refreshHistory, refreshMemories, refreshSavedKeys } from "./refresh.ts";
import { refreshSignIns } from "./servers.ts";

export function toggleBubble({ host }: ChatStore) {
  const isOpen = host.toggleBubble();
  host.focus(isOpen ? "prompt" : "launcher");
}

export function openSheet(store: ChatStore, name: Sheet["name"]) {
  store.update({ sheet: { name } });
  store.host.focus("sheet");
  startRuntime(store);
  if (name === "history") refreshHistory(store);
  if (name === "memory") refreshMemories(store);
  if (name === "keys") refreshSavedKeys(store);
  if (name === "keys") refreshSignIns(store);
  if (name === "storedModels") refreshStoredModels(store);
}

export function closeSheet(store: ChatStore) {
  const { sheet } = store.state;
  if (sheet) store.host.focus(`${sheet.name}Button`);
  store.update({ sheet: undefined });
}

export function setDragging(store: ChatStore, dragging: boolean) {
  store.update({ dragging });
}
