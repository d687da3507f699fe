// Caps on what code in a sandbox can use.
import type { PyodideAPI } from "pyodide";

const MEMORY_SECTION = 5;
const PAGE = 65536;
const FILE_SYSTEM_BYTES = 400 * 2 ** 20;
const RECOUNT_EVERY_BYTES = 8 * 2 ** 20;
const ENOSPC = 51;

/** Lowers the maximum in a wasm module's memory section, so that Python gets a MemoryError. */
export function capMemory(wasm: Uint8Array<ArrayBuffer>, bytes: number) {
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      const byte = wasm[at++] as number;
      value |= (byte & 0x7f) << shift;
      more = byte > 0x7f;
    }
    return value;
  };
  while (wasm[at++] !== MEMORY_SECTION) {
    if (at >= wasm.length) throw new Error("Pyodide's wasm has no memory section to cap");
    const size = number();
    at += size;
  }
  const size = number();
  const end = at + size;
  for (const _ of ["count", "flags", "minimum"]) number();
  // LEB128 allows padding, so the new maximum fits exactly where the old one was.
  for (let pages = Math.floor(bytes / PAGE); at < end; pages >>= 7) {
    wasm[at] = (pages & 0x7f) | (++at < end ? 0x80 : 0);
  }
  return wasm;
}

interface Node {
  usedBytes?: number;
  contents?: Record<string, Node>;
}

interface Internals {
  root: Node;
  ErrnoError: new (code: number) => Error;
  write(
    stream: { node: Node; position: number },
    ...rest: [unknown, number, number, number?]
  ): number;
  doTruncate(stream: unknown, node: Node, length: number): void;
}

const sizeOf = (node: Node): number =>
  node.usedBytes ?? Object.values(node.contents ?? {}).reduce((sum, each) => sum + sizeOf(each), 0);

/** Files live in JavaScript's memory, which the wasm's cap does not cover. */
export function capFileSystem(fileSystem: PyodideAPI["FS"]) {
  const fs = fileSystem as unknown as Internals;
  let uncounted = 0;
  const grow = (node: Node, length: number) => {
    const growth = Math.max(0, length - (node.usedBytes ?? length));
    uncounted += growth;
    if (uncounted < RECOUNT_EVERY_BYTES) return;
    if (sizeOf(fs.root) + growth > FILE_SYSTEM_BYTES) throw new fs.ErrnoError(ENOSPC);
    uncounted = 0;
  };
  const { write, doTruncate } = fs;
  fs.write = (stream, ...rest) => {
    grow(stream.node, (rest[3] ?? stream.position) + rest[2]);
    return write(stream, ...rest);
  };
  fs.doTruncate = (stream, node, length) => {
    grow(node, length);
    doTruncate(stream, node, length);
  };
}
