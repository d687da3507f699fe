// How the store's actions send prompts, load Python and show a thread.
import assert from "node:assert/strict";
import { test } from "node:test";
import { attachFiles, submit } from "../src/ui/actions/composer.ts";
import { restoreFiles, typeDraft } from "../src/ui/actions/draft.ts";
import { copyText } from "../src/ui/actions/feedback.ts";
import { openSheet } from "../src/ui/actions/frame.ts";
import { chooseModelEntry, nameModel } from "../src/ui/actions/model.ts";
import { attempt, dismissFailedAction, reportProblem } from "../src/ui/actions/problems.ts";
import { stopRun } from "../src/ui/actions/runs.ts";
import { showEarlierPage, showMoreItems } from "../src/ui/actions/thread.ts";
import { RenderQueue } from "../src/ui/prose/prose.ts";
import type { TextItem } from "../src/ui/state/items.ts";
import { queuedInput } from "../src/ui/state/state.ts";
import type { ChatStore } from "../src/ui/state/store.ts";
import { markdownHost } from "../src/ui/views/markdown-host.ts";
import { ENGLISH } from "../src/ui/words.ts";
import { call, event, newChat, openChat, reply, result, settled, text, user } from "./fixtures.ts";

function send(store: ChatStore, prompt: string, afterRun = false) {
  typeDraft(store, prompt);
  submit(store, { afterRun });
}

test("prompts sent while Python loads go one a run, in order", async () => {
  const { store, python } = newChat();
  send(store, " One ");
  send(store, "Two");
  assert.equal(store.state.draft.text, "");

  await settled();
  assert.deepEqual(python.asked, [["send", "One"]]);
  python.emit(event("run_end", { outcome: "success" }));
  await settled();

  assert.deepEqual(python.asked.at(-1), ["send", "Two"]);
});

test("Stop returns waiting prompts to the draft, before what has been typed since", () => {
  const { store } = newChat(() => new Promise(() => {}));
  const file = { name: "a.txt" } as File;
  attachFiles(store, [file]);
  send(store, "One");
  send(store, "Two");
  typeDraft(store, "Three");

  stopRun(store);

  assert.deepEqual(store.state.draft, { text: "One\n\nTwo\n\nThree", files: [file] });
  assert.deepEqual(store.state.waiting, []);
});

test("a prompt that Python refuses goes back to the draft, with the reason", async () => {
  const { store, python } = await openChat();
  send(store, "Keep me");

  python.run.reject(new Error("Too large"));
  await settled();

  assert.equal(store.state.draft.text, "Keep me");
  assert.equal(store.state.problem?.message, "Too large");
});

test("a suggestion leaves the draft's text, and an empty draft sends nothing", async () => {
  const { store, python } = await openChat();
  send(store, "  ");
  typeDraft(store, "Half");

  submit(store, { suggestion: "Suggested" });

  assert.deepEqual(python.asked, [["send", "Suggested"]]);
  assert.equal(store.state.draft.text, "Half");
});

test("during a run a prompt steers it, or follows it", async () => {
  const { store, python } = await openChat();
  python.running = true;

  send(store, "Now");
  send(store, "Later", true);

  assert.deepEqual(python.asked, [
    ["steer", "Now"],
    ["followUp", "Later"],
  ]);
});

test("of two queued messages with the same text, the delivered one leaves the queue", async () => {
  const same = { text: "Same", prompt: "Same", attachments: [] };
  const { store, python } = await openChat(({ current }) => {
    current.queued = [
      { id: "1", kind: "follow_up", ...same },
      { id: "2", kind: "steer", ...same },
    ] as typeof current.queued;
  });

  python.emit(event("message_end", { message: user([text("Same")], { id: "2" }) }));

  assert.deepEqual(
    queuedInput(store.state).map(({ id }) => id),
    ["1"],
  );
});

test("sending after a failed load tries the load again", async () => {
  let loads = 0;
  const { store, python } = newChat(async () => {
    if (++loads === 1) throw new Error("Offline");
  });
  send(store, "One");
  await settled();
  assert.equal(store.state.problem?.source, "load");

  send(store, "Two");
  await settled();

  assert.deepEqual(python.asked, [["send", "One"]]);
});

test("a failed action hides the problem before it only until it is dismissed", async () => {
  const { store } = newChat();
  reportProblem(store, "open", new Error("Damaged"));

  await attempt(store, () => Promise.reject(new Error("No")));
  assert.equal(store.state.problem?.message, "No");
  dismissFailedAction(store);

  assert.equal(store.state.problem?.message, "Damaged");
});

test("a wildcard model needs its name before anything is sent", async () => {
  const { store, python, focused } = await openChat();
  chooseModelEntry(store, "two:*");
  send(store, "Hi");
  assert.deepEqual([python.asked.length, focused.at(-1)], [0, "modelName"]);

  nameModel(store, "two:*", " small ");
  submit(store);

  assert.deepEqual(python.asked, [
    ["setModel", "two:small"],
    ["send", "Hi"],
  ]);
});

test("a history opened before Python has loaded is listed once it has", async () => {
  const { store } = newChat();

  openSheet(store, "history");
  await settled();

  assert.equal(store.state.sheet?.conversations?.[0]?.title, "Old");
});

test("a long history is shown from its end, a few items a frame and a page at a time", async () => {
  const messages = Array.from({ length: 100 }, () => user([text("Hi")]));
  const { store } = await openChat(({ history }) => history.set(undefined, messages));
  assert.equal(store.state.firstShown, 96);
  const drawFrames = () => {
    for (let frame = 0; frame < 30; frame++) showMoreItems(store);
    return store.state.firstShown;
  };

  assert.equal(drawFrames(), 60);
  showEarlierPage(store);
  assert.equal(drawFrames(), 20);
});

test("a finished sub-agent's thread is read once its card is shown, as it may have files", async () => {
  const { store } = await openChat(({ history }) => {
    history.set(undefined, [reply([call("c", "ask_helper")]), result("c", "ask_helper")]);
    history.set("c", [reply([text("Below")])]);
  });
  const card = store.state.transcript.calls.get("c");
  assert.ok(card);
  assert.equal(card.thread?.length, 1);
});

test("a link finds its run's file however it is spelt, and never a web address", () => {
  const files = new Map([["a b.txt", { path: "a b.txt", version: "1", replaced_for: [] }]]);
  const item = { kind: "text", run: { promptId: "p", files } } as unknown as TextItem;
  const { file } = markdownHost(newChat().store, new RenderQueue(() => {}), { item });
  const links = ["a b.txt", "./a%20b.txt", "sandbox:/a b.txt", "https://a/a b.txt", "c.txt"];

  const found = links.map((link) => file(link)?.path);

  assert.deepEqual(found, ["a b.txt", "a b.txt", "a b.txt", undefined, undefined]);
});

test("a file lost in a reload is named until it is attached again", () => {
  const { store } = newChat();
  restoreFiles(store, ["kept", "lost"], [{ name: "kept" } as File]);
  assert.deepEqual(store.state.lostFiles, ["lost"]);

  attachFiles(store, [{ name: "lost" } as File]);

  assert.deepEqual(store.state.lostFiles, []);
});

test("copying with no clipboard says so plainly", async () => {
  const { store } = newChat();

  assert.equal(await copyText(store, "text"), false);
  assert.equal(store.state.problem?.message, ENGLISH.copyFailed);
});
