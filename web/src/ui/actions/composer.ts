// Actions by which the visitor sends a prompt and attaches files.
import { isRunning, lastingProblem, type Prompt, takesFiles } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { restartRuntime, startRuntime } from "./connection.ts";
import { addFiles, replaceDraft, returnToDraft } from "./draft.ts";
import { sendDuringRun, sendWhenReady } from "./runs.ts";
import { closeEmptyFields } from "./typed.ts";

interface SubmitOptions {
  /** Sent in place of the draft's text, which stays in the box. */
  suggestion?: string;
  /** During a run, waits for its end instead of steering it. */
  afterRun?: boolean;
}

export function submit(store: ChatStore, { suggestion, afterRun = false }: SubmitOptions = {}) {
  const { draft } = store.state;
  const prompt = { text: suggestion ?? draft.text.trim(), files: draft.files };
  if ((!prompt.text && !prompt.files.length) || !sendPrompt(store, prompt, afterRun)) return;
  store.update({ lostFiles: [], unreadableFiles: [], isSuggesting: false });
  replaceDraft(store, { text: suggestion ? draft.text : "", files: [] });
}

/** For `chat.send`. What the visitor has typed stays in the box. */
export function sendForPage(store: ChatStore, prompt: Prompt) {
  store.update({ sheet: undefined });
  if (!sendPrompt(store, prompt, false)) returnToDraft(store, prompt);
}

/** False if the visitor must first name a model. */
function sendPrompt(store: ChatStore, prompt: Prompt, afterRun: boolean) {
  const { wildcard } = store.state;
  // With no name, it would go to another provider than the one that the picker shows.
  if (wildcard && !wildcard.name) {
    store.host.focus("modelName");
    return false;
  }
  if (isRunning(store.state)) {
    sendDuringRun(store, prompt, afterRun);
  } else {
    if (lastingProblem(store.state)?.source === "load") restartRuntime(store);
    else startRuntime(store);
    sendWhenReady(store, prompt);
  }
  store.update({ thanked: undefined });
  closeEmptyFields(store);
  store.host.scrollToEnd();
  return true;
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
