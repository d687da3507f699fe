// The chat's phrases and its formats for numbers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Formats } from "../src/ui/format.ts";
import { ENGLISH, translator, withoutDefaults } from "../src/ui/words.ts";

test("the page's phrase comes before the English, and values are inserted literally", () => {
  const say = translator({ approval: "{name} erlauben? {other}" });

  assert.equal(say("approval", { name: "$& {name}" }), "$& {name} erlauben? {other}");
  assert.equal(say("taskCount", { done: 0, count: 2 }), "0 of 2");
});

test("words that equal the English are not kept", () => {
  assert.deepEqual(withoutDefaults({ ...ENGLISH, send: "Senden" }), { send: "Senden" });
});

test("sizes, durations and costs take a unit and precision to suit them", () => {
  const formats = new Formats("en");

  assert.deepEqual(
    [0, 1, 1500, 2.5e6].map((bytes) => formats.size(bytes)),
    ["0 kB", "0.1 kB", "1.5 kB", "2.5 MB"],
  );
  assert.deepEqual(
    [0.0002, 1.5].map((seconds) => formats.duration(seconds)),
    ["1 ms", "1.5 sec"],
  );
  assert.deepEqual(
    [0.00123, 1.234].map((usd) => formats.cost(usd)),
    ["$0.0012", "$1.23"],
  );
});

test("numbers follow the language, and a malformed one leaves the browser's own", () => {
  assert.equal(new Formats("de").number(1234.5), "1.234,5");
  assert.equal(new Formats("not a tag").number(1234.5), (1234.5).toLocaleString());
});
