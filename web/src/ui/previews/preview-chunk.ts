// Reads the first rows of a table's file. It loads on first use.
export { csvRows } from "./csv.ts";
export { workbookTables } from "./workbook.ts";
