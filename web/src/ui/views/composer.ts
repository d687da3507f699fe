// The prompt box, with its attachments and buttons.
import { html } from "lit";
import { live } from "lit/directives/live.js";
import { when } from "lit/directives/when.js";
import { attachFiles, focusPrompt, submit } from "../actions/composer.ts";
import { removeFile, typeDraft } from "../actions/draft.ts";
import { stopRun } from "../actions/runs.ts";
import { isRunning } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { fileChip } from "./content.ts";
import { button, iconButton, onFilesPicked, openFilePicker, singleClick } from "./controls.ts";
import { icon } from "./icons.ts";
import { isSendKey } from "./keyboard.ts";
import { modelPicker } from "./model-picker.ts";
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
  return html`<div class="composer" part="composer">
    ${when(chips.length, () => html`<div class="row">${chips}</div>`)}
    <div class="grow" data-text=${text.slice(0, 2000)}>
      <textarea part="input" rows="1" dir=${text ? "auto" : "inherit"} enterkeyhint="send" aria-label=${say("prompt")}
        placeholder=${say(running ? "placeholderRunning" : "placeholder")} .value=${live(text)}
        @input=${(event: Event) => readBox(store, event)}
        @keydown=${(event: KeyboardEvent) => onKeyDown(store, event)}
        @paste=${(event: ClipboardEvent) => onPaste(store, event)}></textarea>
    </div>
    <div class="tools">
      <input type="file" multiple hidden @change=${onFilesPicked((picked) => attachFiles(store, picked))}>
      ${iconButton("attach", say("attach"), openFilePicker)}
      ${modelPicker(view)}
      <span class="gap"></span>
      ${when(running && canSend, () => button(say("queue"), sendAfter))}
      ${when(canStop, () => iconButton("stop", say("stop"), stop, "stop"))}
      <button class="icon send" part="send" aria-label=${say("send")} title=${say("send")}
        ?hidden=${canStop && !canSend} aria-disabled=${!canSend} @click=${send}>${icon("send")}</button>
    </div>
  </div>`;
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
