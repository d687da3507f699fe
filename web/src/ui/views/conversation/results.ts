// What a call asked, made or displayed, which stays in view while its card is folded.
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import type { Exchange } from "../../../events.ts";
import { type CallItem, type Display, displaysOf, fileOf, filesOf } from "../../state/items.ts";
import { image } from "../content.ts";
import type { View } from "../view.ts";
import { fields } from "./fields.ts";
import { fileButtons } from "./files.ts";
import { chartDisplay, htmlDisplay, isDocument, preview } from "./previews.ts";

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

function exchange({ say, prose }: View, { host }: CallItem, { question, answer }: Exchange) {
  const isPlain = Array.isArray(answer) && answer.every((each) => typeof each === "string");
  const reply =
    answer === null
      ? html`<p class="remark" part="note">${say("unanswered")}</p>`
      : html`<div class="user answer" part="answer"><span class="unseen">${say("you")}</span>
          <div class="words fields" dir="auto">${fields(isPlain ? answer.join(", ") : answer, { say })}</div></div>`;
  return html`<div part="asked">${prose(question, true, { hasLinks: !host })}</div>${reply}`;
}

function products(view: View, call: CallItem) {
  const listed = filesOf(call).slice(0, MOST_FILES);
  const displays = displaysOf(call).slice(0, MOST_FILES);
  const images = call.images.filter(({ name }) => !listed.some(({ path }) => path === name));
  if (!(listed.length + images.length + displays.length)) return nothing;
  const files = listed.map(({ path, size, deleted }) => ({
    ...(fileOf(call, path) ?? { path, promptId: call.run.promptId }),
    ...(deleted && { gone: "fileDeleted" as const }),
    size,
  }));
  const documents = files.filter(({ path, gone }) => isDocument(path) && !gone);
  const isOpen = (file: (typeof files)[number]) => {
    if (!isDocument(file.path)) return !displays.some(({ text }) => text === file.path);
    const isEarly = !displays.length && documents.indexOf(file) < MOST_OPEN_DOCUMENTS;
    return call.previewed?.get(file.path) ?? isEarly;
  };
  const shown = (each: Display) => {
    if (each.type !== "image") return display(view, call, each);
    return when(
      files.find(({ path }) => path === each.text),
      (file) => preview(view, file),
    );
  };
  const buttons = files.map((file) =>
    fileButtons(
      view,
      file,
      isDocument(file.path) ? { owner: call, isOpen: isOpen(file) } : undefined,
    ),
  );
  const previews = (are: boolean) =>
    files.map((file) =>
      when(isDocument(file.path) === are && isOpen(file), () => preview(view, file)),
    );
  return html`<div class="products">
    ${displays.map(shown)}${images.map(image)}${previews(false)}
    ${when(files.length, () => html`<div class="row">${buttons}</div>`)}${previews(true)}
  </div>`;
}

function display(view: View, call: CallItem, { type, text, spec = text }: Display) {
  if (type === "vega-lite") return chartDisplay(view, spec);
  if (type === "html") return htmlDisplay(view, text);
  return html`<div part="display">${view.prose(text, true, { item: call })}</div>`;
}
