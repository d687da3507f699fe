// Reads the first rows of a CSV file, if its separator is beyond doubt.
import Papa from "papaparse";

/** The comma is last, as it may also be a number's decimal mark. */
const SEPARATORS = ["\t", ";", "|", ","];
const ROWS_TO_JUDGE_BY = 200;

/** `text` may be only the file's beginning. Undefined if no separator makes a table of it. */
export function csvRows(text: string): string[][] | undefined {
  // Excel's way to name the separator.
  const [line = "", named] = /^sep=(.)\n/.exec(text) ?? [];
  const tables = (named ? [named] : SEPARATORS).flatMap((delimiter) => {
    const options = { delimiter, preview: ROWS_TO_JUDGE_BY, skipEmptyLines: "greedy" } as const;
    const { data, errors } = Papa.parse<string[]>(text.slice(line.length), options);
    return errors.length ? [] : [{ delimiter, rows: data }];
  });
  if (named) return tables[0]?.rows;
  // Under a heading of one word, "1,05" is one number. Other separators may follow a title.
  const mayHaveTitle = tables.filter(({ delimiter }) => delimiter !== ",");
  const table =
    tables.find(({ rows }) => fitsHead(rows)) ?? mayHaveTitle.find(({ rows }) => isRegular(rows));
  return table?.rows;
}

const fitsHead = ([head = [], ...rows]: string[][]) =>
  head.length > 1 && rows.every((row) => row.length <= head.length);

function isRegular(rows: string[][]) {
  const widest = Math.max(...rows.map((row) => row.length));
  return widest > 1 && rows.filter((row) => row.length === widest).length > rows.length / 2;
}
