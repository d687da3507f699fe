// Which separator a CSV file's preview takes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { csvRows } from "../src/ui/previews/csv.ts";

const lastRow = (text: string) => csvRows(text)?.at(-1);

test("a decimal comma is never taken for a separator", () => {
  assert.deepEqual(lastRow("Preise\nArtikel;Preis\nTee;1,50"), ["Tee", "1,50"]);
  assert.deepEqual(lastRow("Artikel;Preis, netto\nTee;1,50"), ["Tee", "1,50"]);
  assert.deepEqual(lastRow("1,5;2,5\n3,5;4,5"), ["3,5", "4,5"]);
  assert.deepEqual(lastRow("a, b\tc\n1,5\t2"), ["1,5", "2"]);
  assert.equal(csvRows("Betrag\n1,05\n2,15"), undefined);
});

test("commas separate a file whose cells have other marks, or whose rows are short", () => {
  assert.deepEqual(lastRow('a,b,c\n"x;y",1|2,3\n4,5'), ["4", "5"]);
  assert.deepEqual(lastRow("name,tags\nTea,a;b\nJam,c;d\nOil,e;f"), ["Oil", "e;f"]);
  assert.deepEqual(lastRow("sep=,\na;b,c"), ["a;b", "c"]);
});

test("a file with broken quotes is no table", () => {
  assert.equal(csvRows('a,b\n"Big" TV,55\nRadio,5'), undefined);
});
