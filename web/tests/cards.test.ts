// How the registry shapes a tool's card.
import assert from "node:assert/strict";
import { test } from "node:test";
import { builtInCards, teamCards } from "../src/ui/tools/built-in.ts";
import { cardRegistry } from "../src/ui/tools/registry.ts";
import { inWords, revealHidden, titleOf } from "../src/ui/tools/titles.ts";
import { argumentsHint, codeBlock } from "../src/ui/views/conversation/arguments.ts";
import { translator } from "../src/ui/words.ts";

const cardFor = cardRegistry(
  builtInCards,
  teamCards([
    { name: "ask", kind: "delegate", agent: "Büro" },
    { name: "pass", kind: "handoff", agent: "expert" },
  ]),
);

test("an unknown tool has the usual card, whatever its name", () => {
  for (const name of ["search", "constructor", "delegate_to_nobody"]) {
    assert.deepEqual(cardFor(name), {});
  }
});

test("a later source overrides only the options that it sets", () => {
  const card = cardRegistry(builtInCards, () => ({ title: "copy" }))("update_tasks");

  assert.deepEqual(card, { title: "copy", setsTasks: true });
});

test("a call goes by its own title, a built-in one that fits its arguments, or its name", () => {
  const title = (name: string, more = {}) => titleOf(translator({}), cardFor, { name, ...more });

  assert.equal(title("read_file", { title: "Open\u202e it" }), "Open\\u202e it");
  assert.equal(title("read_file", { arguments: { path: "{a}.txt" } }), "Read {a}.txt");
  assert.equal(title("read_file", { arguments: { id: 1 } }), "Read file");
  assert.deepEqual([title("ask"), title("pass")], ["Ask Büro", "Hand over to expert"]);
});

test("a name is put in words however it is spelt", () => {
  const names = ["create_refunds", "getURLStatus", "cart.add", "PayNow", "_"];

  assert.deepEqual(names.map(inWords), [
    "Create refunds",
    "Get URL status",
    "Cart add",
    "Pay now",
    "_",
  ]);
});

test("a hint is the first text, or the numbers", () => {
  assert.equal(argumentsHint({ n: 1, query: "\nWhy?\nMore" }), "Why?");
  assert.equal(argumentsHint({ seat_count: 7, list: [], all: true }), "Seat count: 7");
});

test("code cannot close its own fence, or hide characters from whoever approves it", () => {
  assert.equal(codeBlock("a\n````\n", "python"), "`````python\na\n````\n`````");
  assert.equal(revealHidden("a\u202eb\u200b"), "a\\u202eb\\u200b");
});
