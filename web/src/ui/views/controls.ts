// The buttons and form handling that the views share.
import { html, nothing } from "lit/html.js";
import { copyText } from "../actions/feedback.ts";
import type { Fields } from "../state/requests.ts";
import type { ChatStore } from "../state/store.ts";
import { translator } from "../words.ts";
import { type Icon, icon } from "./icons.ts";

const COPIED_MS = 1500;

export type OnClick = (event: { currentTarget: HTMLButtonElement; detail: number }) => unknown;

/** For a button that may have just taken another's place, under the second half of a double click. */
export function singleClick(onClick: OnClick): OnClick {
  return (event) => {
    if (event.detail < 2) onClick(event);
  };
}

export const iconButton = (name: Icon, label: string, onClick: OnClick, part?: string) =>
  html`<button type="button" class="icon ${name}" part=${part ?? nothing} aria-label=${label} title=${label} @click=${onClick}>${icon(name)}</button>`;

export const button = (label: string, onClick: OnClick, style = "") =>
  html`<button type="button" class="button ${style}" part="button" @click=${onClick}>${label}</button>`;

export const submitButton = (label: string) =>
  html`<button class="button primary" part="button">${label}</button>`;

export const fieldsOf = (form: HTMLFormElement) => Object.fromEntries(new FormData(form)) as Fields;

/** A handler that is given a form's fields in place of its submission. */
export function onSubmit(take: (fields: Fields, form: HTMLFormElement) => unknown) {
  return (event: Event) => {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    take(fieldsOf(form), form);
  };
}

/** The `change` handler of a hidden file input. */
export function onFilesPicked(take: (files: File[]) => unknown) {
  return ({ target }: { target: HTMLInputElement }) => {
    const files = [...(target.files ?? [])];
    target.value = "";
    take(files);
  };
}

/** For the button that follows a hidden file input. */
export const openFilePicker: OnClick = ({ currentTarget }) =>
  (currentTarget.previousElementSibling as HTMLElement).click();

/** Copies, and says so for a moment on the button that was pressed. */
export async function copyFrom(pressed: HTMLElement, store: ChatStore, text: string) {
  if (!(await copyText(store, text))) return;
  pressed.dataset.copied = translator(store.state.words)("copied");
  setTimeout(() => delete pressed.dataset.copied, COPIED_MS);
}
