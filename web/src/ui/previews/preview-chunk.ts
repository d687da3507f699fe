// Reads the first rows of a table's file. It loads on first use, and shares no code with py-agent.js.
import Papa from "papaparse";
import type { Table } from "./workbook.ts";

export { workbookTables } from "./workbook.ts";

/** `text` may be only the file's beginning. */
export function csvTable(text: string, rows: number): Table {
  // Excel's way to name the separator.
  const [line = "", delimiter] = /^sep=(.)\n/.exec(text) ?? [];
  const options = { delimiter, preview: 20 * rows, skipEmptyLines: "greedy" } as const;
  return { name: "", rows: Papa.parse<string[]>(text.slice(line.length), options).data };
}
