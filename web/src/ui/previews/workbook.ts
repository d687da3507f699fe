// Reads the first rows of an Excel workbook's sheets, as Excel would show them.
import { Unzip, UnzipInflate } from "fflate";
import { format, getFormatFromId, isDateFormat } from "numfmt";

export interface Table {
  name: string;
  rows: string[][];
}

/** Of one part of the archive. No more is inflated, however large the workbook is. */
const MOST_CHARACTERS = { sheet: 500_000, strings: 30_000_000, other: 4_000_000 };
const PIECE_BYTES = 16_384;
const MOST_SHEETS = { shown: 3, read: 12 };
const MOST_COLUMNS = 200;
const DAYS_BEFORE_1904 = 1462;
const STRING_START = /(?=<(?:\w+:)?si[\s/>])/;

const all = (parent: Element | Document | undefined, name: string) => [
  ...(parent?.getElementsByTagNameNS("*", name) ?? []),
];

const savedValue = (cell: Element) => all(cell, "v")[0]?.textContent;

/** Hidden and empty sheets, and empty rows, are left out. `isCut` if any other sheet or row is. */
export function workbookTables(data: Uint8Array, rows: number) {
  const book = readXml(data, "xl/workbook.xml");
  const { sheets, isCut } = firstSheets(data, book, rows);
  const cells = sheets.flatMap((sheet) => sheet.rows.flatMap((row) => all(row, "c")));
  const shared = cells.filter((cell) => cell.getAttribute("t") === "s");
  const strings = sharedStrings(data, shared.map(savedValue).map(Number));
  const formats = formatsOf(readXml(data, "xl/styles.xml"));
  const is1904 = isTrue(all(book, "workbookPr")[0]?.getAttribute("date1904"));
  const isUncalculated = isTrue(all(book, "calcPr")[0]?.getAttribute("fullCalcOnLoad"));

  function shown(cell: Element) {
    const [value, type] = [savedValue(cell), cell.getAttribute("t") ?? "n"];
    const [formula] = all(cell, "f");
    // A library that writes a formula does not work it out, and saves no value or else 0.
    if (formula && type !== "str" && (!value || (value === "0" && isUncalculated))) {
      return `=${formula.textContent || "…"}`;
    }
    if (type === "inlineStr") return textOf(cell);
    if (!value) return "";
    if (type === "s") return strings.get(Number(value)) ?? "…";
    if (type === "b") return isTrue(value) ? "TRUE" : "FALSE";
    if (type !== "n") return value;
    return numberText(value, formats[Number(cell.getAttribute("s"))] ?? "General", is1904);
  }

  const tables = sheets.map(({ name, rows }) => ({
    name,
    rows: rows.map((row) => cellsOf(row, shown)),
  }));
  return { tables, isCut };
}

function firstSheets(data: Uint8Array, book: Document | undefined, most: number) {
  const relations = all(readXml(data, "xl/_rels/workbook.xml.rels"), "Relationship");
  const visible = all(book, "sheet").filter(
    (each) => !/hidden/i.test(each.getAttribute("state") ?? ""),
  );
  const sheets: { name: string; rows: Element[] }[] = [];
  let isCut = visible.length > MOST_SHEETS.read;
  for (const sheet of visible.slice(0, MOST_SHEETS.read)) {
    const id = [...sheet.attributes].find(({ localName }) => localName === "id")?.value;
    const target = relations.find((each) => each.getAttribute("Id") === id)?.getAttribute("Target");
    const path = new URL(target ?? "", "file:///xl/").pathname.slice(1);
    const { text, isWhole } = readText(data, path, MOST_CHARACTERS.sheet);
    const xml = parse(isWhole ? text : closedAfterLastRow(text));
    const rows = all(xml, "row").filter((row) => row.textContent?.trim());
    if (rows.length && sheets.length === MOST_SHEETS.shown) return { sheets, isCut: true };
    isCut ||= !isWhole;
    if (rows.length)
      sheets.push({ name: sheet.getAttribute("name") ?? "", rows: rows.slice(0, most) });
  }
  return { sheets, isCut };
}

/** Only these are parsed, as a large workbook has a great many. */
function sharedStrings(data: Uint8Array, indexes: number[]) {
  const last = indexes.reduce((most, index) => Math.max(most, index), -1);
  let seen = 0;
  const isEnough = (piece: string) => {
    seen += piece.split(STRING_START).length - 1;
    return seen > last + 1;
  };
  const { text, isWhole } = readText(
    data,
    "xl/sharedStrings.xml",
    MOST_CHARACTERS.strings,
    isEnough,
  );
  const [head = "", ...items] = text.replace(/<\/(\w+:)?sst>/, "").split(STRING_START);
  if (!isWhole) items.pop();
  const wanted = [...new Set(indexes)].filter((index) => items[index]);
  const xml = parse(`${head}${wanted.map((index) => items[index]).join("")}</${rootOf(head)}>`);
  return new Map(all(xml, "si").map((string, at) => [wanted[at], textOf(string)]));
}

function numberText(value: string, code: string, is1904: boolean) {
  // The general format would round a long number, such as an id.
  if (/^general$/i.test(code)) return /^-?\d+$/.test(value) ? value : tidied(value);
  const number = Number(value) + (is1904 && isDateFormat(code) ? DAYS_BEFORE_1904 : 0);
  const text = format(code, number, { throws: false, invalid: value }).trim();
  // Some formats tell a negative number only by its colour.
  return number < 0 && /^[^-(]*[1-9][^-(]*$/.test(text) ? `-${text}` : text;
}

const isTrue = (text?: string | null) => text === "1" || text === "true";

/** As in Excel, 0.1 + 0.2 is 0.3. */
const tidied = (value: string) => String(Number(Number(value).toPrecision(15)));

/** Without the readings that Japanese text may have. */
function textOf(string: Element) {
  const runs = all(string, "t").filter((run) => run.parentElement?.localName !== "rPh");
  return runs
    .map((run) => run.textContent)
    .join("")
    .replaceAll("_x000D_", "");
}

function cellsOf(row: Element, shown: (cell: Element) => string) {
  const cells: string[] = [];
  for (const cell of all(row, "c")) {
    const letters = [...(cell.getAttribute("r")?.replace(/\d+/, "") ?? "")];
    const number = letters.reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
    const column = number ? number - 1 : cells.length;
    if (column < MOST_COLUMNS) cells[column] = shown(cell);
  }
  return Array.from(cells, (text) => text ?? "");
}

/** By the number of a cell's style. */
function formatsOf(styles?: Document) {
  const own = new Map(
    all(all(styles, "numFmts")[0], "numFmt").map((each) => [
      Number(each.getAttribute("numFmtId")),
      each.getAttribute("formatCode"),
    ]),
  );
  return all(all(styles, "cellXfs")[0], "xf").map((style) => {
    const id = Number(style.getAttribute("numFmtId"));
    // A built-in date follows the reader's country, and could be misread in any other.
    const builtIn = getFormatFromId(id)?.replace(/m+[-/]d+[-/]y+/, "yyyy-mm-dd");
    return own.get(id) || builtIn || "General";
  });
}

const parse = (text: string) => new DOMParser().parseFromString(text, "application/xml");

const readXml = (data: Uint8Array, path: string) =>
  parse(readText(data, path, MOST_CHARACTERS.other).text);

/** Stops at `most` characters, or once `isEnough` says so of a piece. */
function readText(data: Uint8Array, path: string, most: number, isEnough = (_: string) => false) {
  const decoder = new TextDecoder();
  let [text, isWhole, isDone] = ["", false, false];
  const archive = new Unzip((part) => {
    if (part.name !== path) return;
    part.ondata = (error, bytes, isLast) => {
      if (error) throw error;
      const piece = decoder.decode(bytes, { stream: true });
      text += piece;
      isWhole = isLast && text.length <= most;
      isDone = isLast || text.length > most || isEnough(piece);
    };
    part.start();
  });
  archive.register(UnzipInflate);
  for (let at = 0; at < data.length && !isDone; at += PIECE_BYTES) {
    archive.push(data.subarray(at, at + PIECE_BYTES), at + PIECE_BYTES >= data.length);
  }
  return { text: text.slice(0, most), isWhole };
}

/** With its prefix, if it has one. */
const rootOf = (xml: string) => /<([\w:]+)/.exec(xml)?.[1] ?? "";

function closedAfterLastRow(text: string) {
  const root = rootOf(text);
  const prefix = root.replace(/\w+$/, "");
  const end = `</${prefix}row>`;
  return `${text.slice(0, text.lastIndexOf(end))}${end}</${prefix}sheetData></${root}>`;
}
