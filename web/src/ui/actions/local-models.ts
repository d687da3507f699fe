// Actions for models that run in the tab: consent to a download, its progress, and removal.
import type { DownloadRequest } from "../../api.ts";
import type { AgentEvent } from "../../events.ts";
import type { ChatStore } from "../state/store.ts";
import { askVisitor } from "./awaited.ts";
import { attempt } from "./problems.ts";

/** A refusal stands for as long as a fallback answers in this conversation. */
export async function confirmDownload(store: ChatStore, download: DownloadRequest) {
  const { name } = download;
  if (store.state.declinedDownloads.includes(name)) return false;
  const { outcome } = await askVisitor(store, {
    kind: "download",
    id: `download ${name}`,
    download,
  });
  if (outcome === "declined")
    store.update({ declinedDownloads: [...store.state.declinedDownloads, name] });
  return outcome === "answered";
}

export function trackModelProgress(store: ChatStore, event: AgentEvent) {
  const before = store.state.modelProgress;
  if (event.type === "model_progress") {
    const isDone = event.phase === "prompt" && event.loaded === event.total;
    store.update({ modelProgress: isDone ? undefined : event });
  } else if (before && ["part_start", "retry", "run_end"].includes(event.type)) {
    store.update({ modelProgress: undefined });
  }
  if (before && before.phase !== "prompt" && store.state.modelProgress?.phase !== before.phase) {
    refreshStoredModels(store);
  }
  if (event.type === "run_end" && event.error?.kind === "declined") {
    store.update({ declinedDownloads: [] });
  }
}

export async function refreshStoredModels(store: ChatStore) {
  const { runtime, manifest } = store.state;
  if (runtime && manifest?.local) store.update({ storedModels: await runtime.storedModels() });
}

export async function removeModel(store: ChatStore, id: string) {
  await attempt(store, () => store.state.runtime?.removeModel(id));
  await refreshStoredModels(store);
  store.host.focus("sheet");
}
