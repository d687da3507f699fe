// The list of stored conversations, and what can be done with each.

import { repeat } from "lit/directives/repeat.js";
import { when } from "lit/directives/when.js";
import { html } from "lit/html.js";
import type { StoredConversation } from "../../events.ts";
import {
  deleteConversation,
  exportConversation,
  importConversations,
  renameConversation,
  showStep,
  switchConversation,
  toggleActions,
} from "../actions/history.ts";
import { isLoading, type Sheet } from "../state/state.ts";
import { button, onFilesPicked, onSubmit, openFilePicker, submitButton } from "./controls.ts";
import { icon } from "./icons.ts";
import type { View } from "./view.ts";

export function historyList(view: View, sheet: Sheet) {
  const { state, store, say } = view;
  if (!state.runtime) {
    return when(isLoading(state), () => html`<p class="about quiet">${say("starting")}</p>`);
  }
  const picked = onFilesPicked((files) => importConversations(store, files));
  return html`${when(sheet.conversations?.length === 0, () => html`<p class="about quiet">${say("noHistory")}</p>`)}
    ${repeat(
      sheet.conversations ?? [],
      ({ id }) => id,
      (stored) => entry(view, sheet, stored),
    )}
    <span class="gap"></span>
    <input type="file" accept=".json,application/json" hidden @change=${picked}>
    ${state.transfer ? html`<div class="status">${transferProgress(view)}</div>` : button(say("import"), openFilePicker)}`;
}

export function transferProgress({ state, say, formats }: View) {
  return when(state.transfer, ({ word, share }) => {
    const text = say(word, { percent: formats.number(share, { style: "percent" }) });
    return html`<progress aria-label=${text} value=${share}></progress><bdi>${text}</bdi>`;
  });
}

function entry(view: View, sheet: Sheet, stored: StoredConversation) {
  const { state, store, say, formats } = view;
  const { id, title, updated } = stored;
  const name = title || say("untitled");
  const isSelected = sheet.selectedId === id;
  return html`<div class="entry" aria-current=${id === state.conversationId}>
    <button class="about" @click=${() => switchConversation(store, id)}><bdi>${name}</bdi><small>${formats.date(updated)}</small></button>
    <button class="icon more" aria-label=${say("actions", { name })} aria-expanded=${isSelected}
      @click=${() => toggleActions(store, id)}>${icon("more")}</button>
    ${when(isSelected, () => entryActions(view, sheet, stored, name))}
  </div>`;
}

function entryActions(
  { store, say }: View,
  { step }: Sheet,
  { id, title }: StoredConversation,
  name: string,
) {
  if (step === "rename") {
    const rename = onSubmit((fields) => renameConversation(store, id, fields.title ?? ""));
    return html`<form class="row" @submit=${rename}>
      <input class="gap" name="title" dir="auto" required aria-label=${say("rename")} .value=${title}>
      ${submitButton(say("save"))}
    </form>`;
  }
  if (step === "delete") {
    return html`<div class="row">
      ${button(say("cancel"), () => showStep(store))}
      ${button(say("confirmDelete"), () => deleteConversation(store, id), "danger")}
    </div>`;
  }
  return html`<div class="menu">
    ${button(say("rename"), () => showStep(store, "rename"))}
    ${button(say("exportMarkdown"), () => exportConversation(store, id, name, "markdown"))}
    ${button(say("exportJson"), () => exportConversation(store, id, name, "json"))}
    ${button(say("delete"), () => showStep(store, "delete"), "danger")}
  </div>`;
}
