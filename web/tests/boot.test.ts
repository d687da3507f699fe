// Packed assets, and the stored form of a memory snapshot.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { inflate, unpack } from "../src/boot/pack.ts";
import { decodeSnapshot, encodeSnapshot } from "../src/boot/snapshot.ts";

test("a pack gives each file's bytes, whether or not it has been inflated", async () => {
  const packed = new Blob([new Uint8Array(gzipSync('[["a",2],["empty",0],["b",3]]\nx\nabc'))]);

  for (const blob of [packed, await inflate(packed)]) {
    const files = (await unpack(blob)).map(([path, bytes]) => [
      path,
      new TextDecoder().decode(bytes),
    ]);
    assert.deepEqual(files, [
      ["a", "x\n"],
      ["empty", ""],
      ["b", "abc"],
    ]);
  }
});

const PAGE = 4096;

/** As Pyodide makes one: a header of 16 bytes, and then four pages, of which two are blank. */
function madeSnapshot() {
  const made = new Uint8Array(16 + 4 * PAGE);
  made.set([1, 2, 3, 4, 16]);
  made[16] = 7;
  made[16 + 3 * PAGE - 1] = 9;
  return made;
}

test("a snapshot leaves out blank pages, and gives the same heap whatever was there", () => {
  const made = madeSnapshot();
  const stored = encodeSnapshot(made, "one");
  const { header, heapBytes, writeTo } = decodeSnapshot(stored, "one");
  const heap = new Uint8Array(heapBytes).fill(5, PAGE - 10, 2 * PAGE + 10);

  writeTo(heap.buffer);

  assert.ok(stored.length < 2.1 * PAGE);
  assert.deepEqual([...header, ...heap], [...made]);
});

test("a snapshot opens only undamaged and for its own runtime", () => {
  const stored = encodeSnapshot(madeSnapshot(), "one");

  assert.throws(() => decodeSnapshot(stored, "two"), /another runtime/);
  for (const damaged of [stored.with(100, 1), stored.slice(0, -4), new Uint8Array()]) {
    assert.throws(() => decodeSnapshot(damaged, "one"), /damaged/);
  }
});
