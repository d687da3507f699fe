// Parts of messages and cards: folds, long text, code, images and files.
import { guard } from "lit/directives/guard.js";
import { html } from "lit/html.js";
import type { FilePart } from "../../events.ts";
import type { Chat } from "../chat.ts";
import { prose } from "../prose/prose.ts";
import { type Listed, MOST_SHOWN } from "../transcript.ts";
import { button, icon, when } from "./controls.ts";

const MOST_IMAGE_BYTES = 10e6;

/** Its body is drawn only while it is open. */
export function fold(
  chat: Chat,
  state: { open?: boolean },
  part: string,
  label: unknown,
  body: () => unknown,
) {
  const toggled = ({ target }: { target: HTMLDetailsElement }) => {
    if (target.open !== Boolean(state.open)) state.open = target.open;
    chat.changed();
  };
  return html`<details class=${part} part=${part} ?open=${state.open} @toggle=${toggled}>
    <summary>${label}${icon("chevron")}</summary>
    ${when(state.open, () => html`<div class="body">${body()}</div>`)}
  </details>`;
}

export function clipped(chat: Chat, text: string) {
  if (text.length <= MOST_SHOWN) return text;
  const count = chat.formats.number(text.length - MOST_SHOWN);
  const copy = button(chat.say("copy"), ({ currentTarget }) => chat.copy(text, currentTarget));
  return html`${text.slice(0, MOST_SHOWN)}<small class="row">${chat.say("clipped", { count })}${copy}</small>`;
}

export const verbatim = (chat: Chat, text: string) =>
  html`<pre class="verbatim" tabindex="0" dir="auto">${clipped(chat, text)}</pre>`;

/** Spells out the characters that would reorder what is shown, or hide in it. */
const visible = (text: string) =>
  text.replace(
    /[\u200b\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16)}`,
  );

/** All of them, unclipped, since a visitor may be asked to approve them. */
export function callArguments(chat: Chat, name: string, values: Record<string, unknown>) {
  return guard([values], () => {
    const language = /^run_(python|javascript)$/.exec(name)?.[1];
    return Object.entries(values).map(([key, value]) => {
      if (language && key === "code" && typeof value === "string") {
        const longest = (value.match(/`+/g) ?? []).reduce(
          (a, b) => (b.length > a.length ? b : a),
          "``",
        );
        const fence = `${longest}\``;
        return html`<div class="source">${prose(`${fence}${language}\n${visible(value).trimEnd()}\n${fence}`, true, chat)}</div>`;
      }
      const text = visible(typeof value === "string" ? value : JSON.stringify(value, null, 2));
      return html`<div class="argument"><bdi class="quiet">${key}</bdi><pre tabindex=${text.length > 99 || text.includes("\n") ? 0 : -1} dir="auto">${text}</pre></div>`;
    });
  });
}

export const picture = (image: FilePart) =>
  guard(
    [image],
    () =>
      html`<img part="image" alt=${image.name} src="data:${image.media_type};base64,${image.data}">`,
  );

/** Each listed image's URL: empty while it is being read, and if it cannot be. */
const urls = new WeakMap<Listed, string>();

export function preview(chat: Chat, file: Listed) {
  if (!/\.(png|jpe?g|gif|webp|svg)$/i.test(file.path) || file.size > MOST_IMAGE_BYTES) return "";
  const show = (url: string) => urls.set(file, url) && chat.changed();
  if (!urls.has(file) && chat.session.conversation) {
    urls.set(file, "");
    chat.imageUrl(file.path).then(show, () => {});
  }
  return when(
    urls.get(file),
    () => html`<img part="image" alt=${file.path} src=${urls.get(file)} @error=${() => show("")}>`,
  );
}

export function fileButton(chat: Chat, { path, size }: Listed) {
  const [label, shownSize] = [chat.say("download", { name: path }), chat.formats.size(size)];
  return html`<button class="chip" part="file" title=${label} aria-label="${label} ${shownSize}" @click=${() => chat.download(path)}>
    ${icon("file")}<bdi>${path}</bdi> <small dir="auto">${shownSize}</small>${icon("download")}
  </button>`;
}
