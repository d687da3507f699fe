// Actions by which the visitor sends a prompt and attaches files.
import { isRunning, lastingProblem, takesFiles } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { restartRuntime, startRuntime } from "./connection.ts";
import { addFiles, replaceDraft } from "./draft.ts";
import { sendDuringRun, sendWhenReady } from "./runs.ts";

interface SubmitOptions {
  /** Sent in place of the draft's text, which stays in the box. */
  suggestion?: string;
  /** During a run, waits for its end instead of steering it. */
  afterRun?: boolean;
}

export function submit(store: ChatStore, { suggestion, afterRun = false }: SubmitOptions = {}) {
  const { draft, wildcard } = store.state;
  const prompt = { text: suggestion ?? draft.text.trim(), files: draft.files };
  if (!prompt.text && !prompt.files.length) return;
  // With no name, it would go to another provider than the one that the picker shows.
  if (wildcard && !wildcard.name) return store.host.focus("modelName");

  if (isRunning(store.state)) {
    sendDuringRun(store, prompt, afterRun);
  } else {
    if (lastingProblem(store.state)?.source === "load") restartRuntime(store);
    else startRuntime(store);
    sendWhenReady(store, prompt);
  }
  store.update({ lostFiles: [], unreadableFiles: [], isSuggesting: false });
  replaceDraft(store, { text: suggestion ? draft.text : "", files: [] });
  store.host.scrollToEnd();
}

export function attachFiles(store: ChatStore, files: Iterable<File>) {
  if (!takesFiles(store.state)) return;
  addFiles(store, [...files]);
  startRuntime(store);
  focusPrompt(store);
}

export function focusPrompt(store: ChatStore) {
  store.host.focus("prompt");
}

export function toggleSuggestions(store: ChatStore) {
  const isSuggesting = !store.state.isSuggesting;
  store.update({ isSuggesting });
  if (isSuggesting) store.host.focus("suggestion");
}
