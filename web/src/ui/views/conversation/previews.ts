// Draws a file, or the beginning of one, and whatever else needs a download first.
import { guard } from "lit/directives/guard.js";
import { until } from "lit/directives/until.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import { kindOf } from "../../../protocol.ts";
import { readFile, readImageFile, readStart, retryDownloads } from "../../actions/files.ts";
import { download } from "../../browser/files.ts";
import type { Table } from "../../previews/workbook.ts";
import { type FileInfo, MAX_HTML_CHARACTERS, type ShownFile } from "../../state/items.ts";
import { button } from "../controls.ts";
import type { View } from "../view.ts";

type SizedFile = ShownFile & FileInfo;

const MAX_IMAGE_BYTES = 10e6;
const MOST_ROWS = 11;
const MOST_COLUMNS = 30;
const MOST_CHARACTERS = { text: 10_000, table: 200_000, cell: 200 };
/** With a sign, a currency or a unit. */
const NUMBER = /^[-+(]?\p{Sc}?\s?-?\d[\d\s.,']*\s?[\p{Sc}%]?\)?$/u;

const isImage = ({ path, size }: FileInfo) =>
  /\.(png|jpe?g|gif|webp|svg)$/i.test(path) && size <= MAX_IMAGE_BYTES;
const isPage = ({ path, size }: FileInfo) => /\.html?$/i.test(path) && size <= MAX_HTML_CHARACTERS;
export const isDocument = (path: string) =>
  /\.(md|markdown|txt|text|log|csv|tsv|xls[xm])$/i.test(path);
export const canPreview = (file: FileInfo) =>
  isImage(file) || isPage(file) || isDocument(file.path);

/** Its download is offered elsewhere, so one that cannot be drawn is left out. */
export function preview(view: View, file: SizedFile) {
  const { store } = view;
  const { path, version } = file;
  if (!version || file.gone || !canPreview(file)) return nothing;
  return awaited(view, [path, version], async () => {
    if (isPage(file)) return htmlDisplay(view, await (await readFile(store, file)).text());
    if (!isImage(file)) return documentPreview(view, file);
    const hide = ({ target }: { target: HTMLElement }) => target.remove();
    return html`<img part="image" alt=${path} src=${await readImageFile(store, file)} @error=${hide}>`;
  });
}

export function htmlDisplay(view: View, text: string) {
  return awaited(view, [text], async () => {
    const { sanitised } = await view.store.services.chunks.html();
    // It may be larger than its box, and must then scroll by keyboard too.
    return html`<div class="display prose table" part="display" role="group" aria-label=${view.say("output")} tabindex="0">${sanitised(text)}</div>`;
  });
}

export function chartDisplay(view: View, spec: unknown) {
  const { state, store, say } = view;
  const chart = awaited(view, [spec], async () => {
    const path = state.manifest?.chartsScript;
    if (path) return (await store.services.chunks.charts(path)).chart(spec, { say, download });
    console.warn('py-agent: to show charts, add ship = ["charts"] to [tool.py-agent].');
    return say("chartUnavailable");
  });
  return html`<div part="display">${chart}</div>`;
}

/** Draws what `load` resolves to. It runs again only when an input changes, or the visitor retries. */
function awaited({ state, store, say }: View, inputs: unknown[], load: () => Promise<unknown>) {
  const failed = (error: unknown) => {
    console.warn("py-agent:", error);
    if (!["download", "outdated"].includes(kindOf(error) ?? "")) return nothing;
    return html`<p class="row remark" part="note">${say("notDownloaded")}${button(say("retry"), () => retryDownloads(store))}</p>`;
  };
  const { downloadTries, conversation } = state;
  return guard([...inputs, downloadTries, conversation], () => until(load().catch(failed)));
}

async function documentPreview(view: View, file: SizedFile) {
  const { say } = view;
  const { body, isCut } = await documentStart(view, file).catch((error) => {
    if (kindOf(error) === "download") throw error;
    return { body: undefined, isCut: false };
  });
  return html`<figure class="preview" part="preview">
    <figcaption><bdi>${file.path}</bdi>${when(isCut, () => html`<bdi>${say("previewCut")}</bdi>`)}</figcaption>
    <div class="table" role="group" aria-label=${say("preview", { name: file.path })} tabindex="0">${body ?? html`<p class="remark">${say("noPreview")}</p>`}</div>
  </figure>`;
}

async function documentStart({ store, prose }: View, file: SizedFile) {
  const { path } = file;
  const { chunks } = store.services;
  if (/\.xls[xm]$/i.test(path)) {
    const [{ workbookTables }, blob] = await Promise.all([chunks.tables(), readFile(store, file)]);
    return tables(workbookTables(new Uint8Array(await blob.arrayBuffer()), MOST_ROWS + 1));
  }
  const isTable = /\.[ct]sv$/i.test(path);
  const most = isTable ? MOST_CHARACTERS.table : MOST_CHARACTERS.text;
  const start = (await readStart(store, file, most + 1)) ?? "";
  const isCut = start.length > most;
  // Half of a line could be misread, as half of a number is.
  const text = isCut ? start.slice(0, most).replace(/\n.*$/, "") : start;
  if (!text.trim()) return { body: undefined, isCut };
  if (isTable) return tables([(await chunks.tables()).csvTable(text, MOST_ROWS)], isCut);
  const isMarkdown = /\.(md|markdown)$/i.test(path);
  return { body: isMarkdown ? prose(text, true) : html`<pre dir="auto">${text}</pre>`, isCut };
}

function tables(all: Table[], isCut = false) {
  const filled = all.filter(({ rows }) => rows.length);
  const isLarge = ({ rows }: Table) =>
    rows.length > MOST_ROWS || rows.some((row) => row.length > MOST_COLUMNS);
  const body = filled.map((each) => table(each.rows, filled.length > 1 ? each.name : ""));
  return { body: body.length ? body : undefined, isCut: isCut || filled.some(isLarge) };
}

function table(all: string[][], name: string) {
  const [head = [], ...rows] = all.slice(0, MOST_ROWS);
  const width = Math.min(MOST_COLUMNS, Math.max(head.length, ...rows.map((row) => row.length)));
  const alignments = Array.from({ length: width }, (_, at) => {
    const values = rows.map((row) => row[at]?.trim()).filter(Boolean);
    return values.length && values.every((text = "") => NUMBER.test(text)) ? "right" : nothing;
  });
  const cells = (row: string[]) =>
    alignments.map((align, at) => {
      const text = row[at] ?? "";
      const shown =
        text.length > MOST_CHARACTERS.cell ? `${text.slice(0, MOST_CHARACTERS.cell)}…` : text;
      if (row === head && text.trim()) return html`<th align=${align} dir="auto">${shown}</th>`;
      return html`<td class=${text.length > 32 ? "long" : nothing} align=${align} dir="auto">${shown}</td>`;
    });
  return html`<table>
    ${when(name, () => html`<caption dir="auto">${name}</caption>`)}
    ${[head, ...rows].map((row) => html`<tr>${cells(row)}</tr>`)}
  </table>`;
}
