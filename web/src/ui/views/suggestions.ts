// The author's suggested prompts.
import { html } from "lit";
import { submit } from "../actions/composer.ts";
import { singleClick } from "./controls.ts";
import type { View } from "./view.ts";

export function suggestions({ state, store }: View) {
  const buttons = state.manifest?.suggestions.map((suggestion) => {
    const send = singleClick(() => submit(store, { suggestion }));
    return html`<button class="button" part="suggestion" dir="auto" @click=${send}>${suggestion}</button>`;
  });
  return html`<div class="suggestions">${buttons}</div>`;
}
