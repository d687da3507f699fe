// Reads the first rows of an Excel workbook's sheets, as Excel would show them.
import { Unzip, UnzipInflate } from "fflate";
import { format, getFormatFromId, isDateFormat } from "numfmt";

export interface Table {
  name: string;
  rows: string[][];
}

/** Of one part of the archive. No more is inflated, however large the workbook is. */
const MOST_BYTES = { sheet: 500_000, other: 4_000_000 };
const PIECE_BYTES = 16_384;
const MOST_SHEETS = 3;
const MOST_COLUMNS = 200;
const DAYS_BEFORE_1904 = 1462;

const all = (parent: Element | Document | undefined, name: string) => [
  ...(parent?.getElementsByTagNameNS("*", name) ?? []),
];

/** Rows that are empty or hidden are left out. */
export function workbookTables(data: Uint8Array, rows: number): Table[] {
  const book = readXml(data, "xl/workbook.xml");
  const relations = all(readXml(data, "xl/_rels/workbook.xml.rels"), "Relationship");
  const is1904 = isTrue(all(book, "workbookPr")[0]?.getAttribute("date1904"));
  const strings = all(readXml(data, "xl/sharedStrings.xml", "si"), "si");
  const formats = formatsOf(readXml(data, "xl/styles.xml"));

  function shown(cell: Element) {
    const [value, type] = [all(cell, "v")[0]?.textContent, cell.getAttribute("t") ?? "n"];
    if (type === "inlineStr") return textOf(cell);
    if (!value) {
      // A library that writes a formula does not work it out.
      const formula = type !== "str" && all(cell, "f")[0]?.textContent;
      return formula ? `=${formula}` : "";
    }
    if (type === "s") return textOf(strings[Number(value)]);
    if (type === "b") return isTrue(value) ? "TRUE" : "FALSE";
    if (type !== "n") return value;
    const code = formats[Number(cell.getAttribute("s"))] ?? "General";
    // The general format would round a long number, such as an id.
    if (/^general$/i.test(code)) return /^-?\d+$/.test(value) ? value : tidied(value);
    const number = Number(value) + (is1904 && isDateFormat(code) ? DAYS_BEFORE_1904 : 0);
    return format(code, number, { throws: false, invalid: value }).trim();
  }

  const sheets = all(book, "sheet").filter(
    (each) => !each.getAttribute("state")?.includes("idden"),
  );
  return sheets.slice(0, MOST_SHEETS).map((sheet) => {
    const id = [...sheet.attributes].find(({ localName }) => localName === "id")?.value;
    const target = relations.find((each) => each.getAttribute("Id") === id)?.getAttribute("Target");
    const path = new URL(target ?? "", "file:///xl/").pathname.slice(1);
    const found = all(readXml(data, path, "row", MOST_BYTES.sheet), "row")
      .filter((row) => row.textContent?.trim() && !isTrue(row.getAttribute("hidden")))
      .slice(0, rows);
    return {
      name: sheet.getAttribute("name") ?? "",
      rows: found.map((row) => cellsOf(row, shown)),
    };
  });
}

const isTrue = (text?: string | null) => text === "1" || text === "true";

/** As in Excel, 0.1 + 0.2 is 0.3. */
const tidied = (value: string) => String(Number(Number(value).toPrecision(15)));

/** Without the readings that Japanese text may have. */
function textOf(string?: Element) {
  if (!string) return "…";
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
  // These follow the reader's country, and could be misread in any other.
  const built: Record<number, string> = { 14: "yyyy-mm-dd", 22: "yyyy-mm-dd hh:mm" };
  return all(all(styles, "cellXfs")[0], "xf").map((style) => {
    const id = Number(style.getAttribute("numFmtId"));
    return own.get(id) || built[id] || getFormatFromId(id) || "General";
  });
}

/** A part that is too long ends with its last whole `item`. */
function readXml(data: Uint8Array, path: string, item?: string, most = MOST_BYTES.other) {
  const decoder = new TextDecoder();
  let [text, isWhole] = ["", false];
  const archive = new Unzip((part) => {
    if (part.name !== path) return;
    part.ondata = (error, bytes, isLast) => {
      if (error) throw error;
      text += decoder.decode(bytes, { stream: true });
      isWhole = isLast;
    };
    part.start();
  });
  archive.register(UnzipInflate);
  for (let at = 0; at < data.length && !isWhole && text.length < most; at += PIECE_BYTES) {
    archive.push(data.subarray(at, at + PIECE_BYTES), at + PIECE_BYTES >= data.length);
  }
  if (!text) return undefined;
  if (!isWhole || text.length > most) text = closedAfterLast(text.slice(0, most), item);
  return new DOMParser().parseFromString(text, "application/xml");
}

function closedAfterLast(text: string, item = "") {
  const [, prefix = "", root] = /<(\w+:)?(\w+)/.exec(text) ?? [];
  const end = `</${prefix}${item}>`;
  const parent = item === "row" ? `</${prefix}sheetData>` : "";
  return `${text.slice(0, text.lastIndexOf(end))}${end}${parent}</${prefix}${root}>`;
}
