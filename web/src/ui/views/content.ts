// What messages and cards are made of: long text, images and the names of files.
import { html } from "lit/html.js";
import { type Image, MAX_SHOWN_CHARACTERS } from "../state/items.ts";
import { button, copyFrom } from "./controls.ts";
import { icon } from "./icons.ts";
import type { View } from "./view.ts";

export function clipped({ store, say, formats }: View, text: string) {
  if (text.length <= MAX_SHOWN_CHARACTERS) return text;
  const count = formats.number(text.length - MAX_SHOWN_CHARACTERS);
  const copy = button(say("copy"), ({ currentTarget }) => copyFrom(currentTarget, store, text));
  return html`${text.slice(0, MAX_SHOWN_CHARACTERS)}<small class="row">${say("clipped", { count })}${copy}</small>`;
}

export const verbatim = (view: View, text: string) =>
  html`<pre class="verbatim" tabindex="0" dir="auto">${clipped(view, text)}</pre>`;

export const image = ({ name, url }: Image) =>
  url?.startsWith("data:") ? html`<img part="image" alt=${name} src=${url}>` : fileChip(name);

export const fileChip = (name: string, action?: unknown) =>
  html`<span class="chip" part="file">${icon("file")}<bdi>${name}</bdi>${action}</span>`;

/** For a file that is no longer there, and why. */
export const goneChip = (name: string, why: string) => fileChip(name, html` <small>${why}</small>`);

/** A URL in full, with the host set off, since the rest is free to look like anything. */
export function address(url: string) {
  const [, scheme, host, rest] = url.split(/^(\w+:\/\/)([^/?#]*)/);
  return html`<bdi class="plain" dir="ltr">${scheme}<b>${host}</b>${rest}</bdi>`;
}
