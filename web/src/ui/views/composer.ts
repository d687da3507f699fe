// The prompt box, with its attachments and buttons.

import { keyed } from "lit/directives/keyed.js";
import { live } from "lit/directives/live.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import type { PendingCall } from "../../events.ts";
import { attachFiles, focusPrompt, submit, toggleSuggestions } from "../actions/composer.ts";
import { removeFile, typeDraft } from "../actions/draft.ts";
import { chooseModelEntry, nameModel, nameUnder, wildcardOf } from "../actions/model.ts";
import { stopRun } from "../actions/runs.ts";
import { isEmpty, isRunning, takesFiles } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { titleOf } from "../tools/titles.ts";
import { fileChip } from "./content.ts";
import { button, iconButton, onFilesPicked, openFilePicker, singleClick } from "./controls.ts";
import { icon } from "./icons.ts";
import { enterKeyHint, isSendKey } from "./send-key.ts";
import type { View } from "./view.ts";

export function composer(view: View) {
  const { state, store, say } = view;
  const { text, files } = state.draft;
  const running = isRunning(state);
  const canSend = Boolean(text.trim() || files.length);
  const canStop = running || state.waiting.length > 0;
  /** Each of these buttons may vanish once it is pressed, so the focus goes back to the box. */
  const press = (action: () => void) =>
    singleClick(() => {
      focusPrompt(store);
      action();
    });
  const chips = files.map((file) => {
    const remove = press(() => removeFile(store, file));
    return fileChip(file.name, iconButton("close", say("remove", { name: file.name }), remove));
  });
  const send = press(() => submit(store));
  const sendAfter = press(() => submit(store, { afterRun: true }));
  const stop = press(() => stopRun(store));
  const caution = cautionOf(view);
  const canSuggest = state.manifest?.suggestions.length && !isEmpty(state);
  // Each user has a box of their own, as Undo would bring back what the last one typed.
  const box = html`<textarea part="input" rows="1" dir=${text ? "auto" : "inherit"} enterkeyhint=${enterKeyHint()} aria-describedby="caution" aria-label=${say("prompt")}
    placeholder=${say(running && !caution ? "placeholderRunning" : "placeholder")} .value=${live(text)}
    @input=${(event: Event) => readBox(store, event)}
    @keydown=${(event: KeyboardEvent) => onKeyDown(store, event)}
    @paste=${(event: ClipboardEvent) => onPaste(store, event)}></textarea>`;
  return html`<div class="composer" part="composer">
    <small id="caution" part="caution" dir="auto" ?hidden=${!caution}>${caution}</small>
    ${when(chips.length, () => html`<div class="row">${chips}</div>`)}
    <div class="grow" data-text=${text.slice(0, 2000)}>
      ${keyed(store, box)}
    </div>
    <div class="tools">
      <div class="choices">
        <input type="file" multiple hidden @change=${onFilesPicked((picked) => attachFiles(store, picked))}>
        ${when(takesFiles(state), () => iconButton("attach", say("attach"), openFilePicker, "attach"))}
        ${when(canSuggest, () => suggestionsButton(view))}
        ${modelPicker(view)}
      </div>
      <div class="row">
        ${when(running && canSend, () => button(say("queue"), sendAfter))}
        ${when(canStop, () => iconButton("stop", say("stop"), stop, "stop"))}
        <button class="icon send" part="send" aria-label=${say("send")} title=${say("send")}
          ?hidden=${canStop && !canSend} aria-disabled=${!canSend} @click=${send}>${icon("send")}</button>
      </div>
    </div>
  </div>`;
}

/** What sending a message would do to the requests that are open. */
function cautionOf({ state, say }: View) {
  const pending = (state.conversationState?.pending ?? []).filter(({ proposed }) => !proposed);
  // During a run, a message denies only a call that running code waits for.
  const isCodes = ({ call_id }: PendingCall) =>
    [...state.transcript.calls.values()].some(
      ({ name, thread }) =>
        state.cardFor(name).makesCalls &&
        thread?.some((each) => "id" in each && each.id === call_id),
    );
  const denied = isRunning(state) ? pending.filter(isCodes) : pending;
  const names = denied.map((call) => titleOf(say, state.cardFor, call)).join("; ");
  if (names) return say("sendDenies", { names });
  return state.conversationState?.questions.length ? say("sendDeclines") : "";
}

function suggestionsButton({ state, store, say }: View) {
  const label = say("suggestions");
  return html`<button class="icon" part="suggest" aria-label=${label} title=${label}
    aria-expanded=${state.isSuggesting} @click=${() => toggleSuggestions(store)}>${icon("bulb")}</button>`;
}

function readBox(store: ChatStore, { target }: Event) {
  typeDraft(store, (target as HTMLTextAreaElement).value);
}

function onKeyDown(store: ChatStore, event: KeyboardEvent) {
  if (!isSendKey(event)) return;
  event.preventDefault();
  // A script may have filled the box, which fires no `input`.
  readBox(store, event);
  submit(store, { afterRun: event.altKey });
}

function onPaste(store: ChatStore, event: ClipboardEvent) {
  const data = event.clipboardData;
  if (!data?.files.length) return;
  // Office programs put a picture of the copied text beside it.
  if (data.types.includes("text/html") && data.getData("text/plain")) return;
  event.preventDefault();
  attachFiles(store, data.files);
}

type Changed = { target: { value: string } };

/** A `Local` model goes by its file's name, as its whole path would not fit. */
const labelOf = (entry: string) =>
  entry.replace(/:\*$/, ":…").replace(/^local:(?:.*\/)?(.*)\.gguf$/i, "local:$1");

function modelPicker({ state, store, say }: View) {
  const entries = state.manifest?.models ?? [];
  if (!entries.length) return nothing;
  const model = state.model ?? "";
  const chosen = state.wildcard?.entry ?? (entries.includes(model) ? model : wildcardOf(model));
  const options = ["", ...entries].map((entry) => {
    const isAmbiguous = entries.filter((other) => labelOf(other) === labelOf(entry)).length > 1;
    const label = isAmbiguous ? entry : labelOf(entry) || say("defaultModel");
    return html`<option value=${entry} .selected=${live(entry === chosen)}>${label}</option>`;
  });
  return html`<select part="model" aria-label=${say("model")} @change=${({ target }: Changed) => chooseModelEntry(store, target.value)}>${options}</select>
    ${when(
      chosen.endsWith(":*"),
      () => html`<input class="model" required pattern=".*\\S.*" dir="ltr" spellcheck="false" autocapitalize="off"
        aria-label=${say("modelName")} placeholder=${say("modelName")} .value=${state.wildcard?.name ?? nameUnder(chosen, model)}
        @change=${({ target }: Changed) => nameModel(store, chosen, target.value)}>`,
    )}`;
}
