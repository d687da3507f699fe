import assert from "node:assert/strict";
import { test } from "node:test";
import { Batcher } from "../src/worker/batcher.ts";

test("an urgent batch goes at once, after those that were held", (t) => {
  t.mock.method(performance, "now", () => 0);
  const sent: string[] = [];
  const batcher = new Batcher((json) => sent.push(json));

  batcher.add("[1]", false);
  batcher.add("[2]", false);
  assert.deepEqual(sent, ["[1]"]);
  batcher.add("[3]", true);

  assert.deepEqual(sent, ["[1]", "[2,3]"]);
});
