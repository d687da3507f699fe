// What a call asked, made or displayed, which stays in view while its card is folded.
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import type { Exchange } from "../../../events.ts";
import { type CallItem, type Display, displaysOf, fileOf, filesOf } from "../../state/items.ts";
import { image } from "../content.ts";
import type { View } from "../view.ts";
import { fields } from "./fields.ts";
import { fileButtons } from "./files.ts";
import { chartDisplay, htmlDisplay, isDocument, preview, type SizedFile } from "./previews.ts";

const MOST_FILES = 20;
/** The others, and all beside a display, are previewed when the visitor asks. */
const MOST_OPEN_DOCUMENTS = 3;

export function results(view: View, call: CallItem): unknown {
  const isThreadHidden = !call.expanded && call.status !== "running";
  const hiddenItems = isThreadHidden ? (call.thread ?? []) : [];
  const hiddenCalls = hiddenItems.filter((item) => item.kind === "tool_call");
  return html`${hiddenCalls.map((each) => results(view, each))}
    ${call.asked?.map((each) => exchange(view, call, each))}${products(view, call)}`;
}

function exchange(
  { say, prose, formats }: View,
  { host }: CallItem,
  { question, answer }: Exchange,
) {
  const isPlain = Array.isArray(answer) && answer.every((each) => typeof each === "string");
  const reply =
    answer === null
      ? html`<p class="remark" part="note">${say("unanswered")}</p>`
      : html`<div class="user answer" part="answer"><span class="unseen">${say("you")}</span>
          <div class="words fields" dir="auto">${fields(isPlain ? answer.join(", ") : answer, { say, date: (seconds) => formats.date(seconds) })}</div></div>`;
  const asker = when(host, (name) => html`<small dir="auto">${say("asks", { name })}</small>`);
  return html`<div part="asked">${asker}${prose(question, true, { hasLinks: !host })}</div>${reply}`;
}

function products(view: View, call: CallItem) {
  const listed = filesOf(call).slice(0, MOST_FILES);
  const displays = displaysOf(call).slice(0, MOST_FILES);
  const images = call.images.filter(({ name }) => !listed.some(({ path }) => path === name));
  if (!(listed.length + images.length + displays.length)) return nothing;
  const files: SizedFile[] = listed.map(({ path, size, deleted }) => ({
    ...(fileOf(call, path) ?? { path, promptId: call.run.promptId }),
    ...(deleted && { gone: "fileDeleted" as const }),
    size,
  }));
  const documents = files.filter(({ path, gone }) => isDocument(path) && !gone);
  const isOpen = (file: SizedFile) =>
    call.previewed?.get(file.path) ??
    (!displays.length && documents.indexOf(file) < MOST_OPEN_DOCUMENTS);
  const isDisplayed = ({ path }: SizedFile) => displays.some(({ text }) => text === path);
  const pictures = files.filter((file) => !isDocument(file.path) && !isDisplayed(file));
  const buttons = files.map((file) =>
    fileButtons(
      view,
      file,
      documents.includes(file) ? { owner: call, isOpen: isOpen(file) } : undefined,
    ),
  );
  return html`<div class="products">
    ${displays.map((each) => display(view, call, each, files))}
    ${images.map(image)}${pictures.map((file) => preview(view, file, call))}
    ${when(files.length, () => html`<div class="row">${buttons}</div>`)}
    ${documents.map((file) => when(isOpen(file), () => preview(view, file, call)))}
  </div>`;
}

function display(
  view: View,
  call: CallItem,
  { type, text, spec = text }: Display,
  files: SizedFile[],
) {
  switch (type) {
    case "vega-lite":
      return chartDisplay(view, spec);
    case "html":
      return htmlDisplay(view, text);
    case "markdown":
      return html`<div part="display">${view.prose(text, true, { item: call })}</div>`;
    case "image": {
      const file = files.find(({ path }) => path === text);
      return file ? preview(view, file, call) : nothing;
    }
  }
}
