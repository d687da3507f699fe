// Actions by which the visitor sends a prompt and attaches files.
import { isRunning, lastingProblem, type Prompt, takesFiles } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { restartRuntime, startRuntime } from "./connection.ts";
import { addFiles, replaceDraft, returnToDraft } from "./draft.ts";
import { reportProblem } from "./problems.ts";
import { sendDuringRun, sendWhenReady } from "./runs.ts";
import { closeEmptyFields } from "./typed.ts";

const MAX_FILES = 10_000;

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
  if (refusesCount(store, prompt.files)) returnToDraft(store, { ...prompt, files: [] });
  else if (!sendPrompt(store, prompt, false)) returnToDraft(store, prompt);
}

/** Python would refuse them too, but only after seconds of checking and drawing each one. */
function refusesCount(store: ChatStore, { length }: File[]) {
  const isOver = length > MAX_FILES;
  if (isOver) reportProblem(store, "action", "A conversation may have 10,000 files. Attach fewer.");
  return isOver;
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
  const added = [...files];
  if (!takesFiles(store.state) || refusesCount(store, [...store.state.draft.files, ...added]))
    return;
  addFiles(store, added);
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
