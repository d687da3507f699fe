// Files in Emscripten's in-memory file system whose content stays in a `Blob` until it is needed.
import type { PyodideAPI } from "pyodide";
import { free, readBlob } from "../bytes.ts";

// In Firefox 153, reading a slice from far into a large blob often never returns. A zip file is read
// from its end first, so there a piece is larger than any file.
const PIECE_BYTES = navigator.userAgent.includes("Firefox/") ? 2 ** 30 : 2 ** 20;
const EIO = 29;

type Bytes = Uint8Array<ArrayBuffer>;
type Read = (stream: unknown, into: Int8Array, at: number, length: number, from: number) => number;

interface FileNode {
  usedBytes: number;
  contents: Bytes;
  node_ops: { setattr(node: FileNode, changes: { size?: number }): void };
  stream_ops: { read: Read; close?(): void };
}

interface Internals {
  ErrnoError: new (code: number) => Error;
  lookupPath(path: string): { node: FileNode };
  truncate(path: string, length: number): void;
}

/**
 * Reads a blob a piece at a time. One pass holds one piece. A piece that is needed again is kept,
 * so that code which seeks to and fro, as SQLite does, is not slow.
 */
class Pieces {
  /** Null for a piece that has been read once. */
  private seen = new Map<number, Bytes | null>();
  private passing?: { start: number; bytes: Bytes };

  constructor(private read: (start: number, end: number) => Bytes) {}

  copy(into: Int8Array | Bytes, at: number, from: number, end: number) {
    for (let next = from; next < end; ) {
      const start = next - (next % PIECE_BYTES);
      into.set(this.piece(start).subarray(next - start, end - start), at + next - from);
      next = start + PIECE_BYTES;
    }
  }

  release() {
    if (this.passing) free(this.passing.bytes);
    this.passing = undefined;
  }

  private piece(start: number) {
    const held = this.passing?.start === start ? this.passing.bytes : this.seen.get(start);
    if (held) return held;
    this.release();
    const bytes = this.read(start, start + PIECE_BYTES);
    const isAgain = this.seen.has(start);
    this.seen.set(start, isAgain ? bytes : null);
    if (!isAgain) this.passing = { start, bytes };
    return bytes;
  }
}

/** The paths of those that code has read. Deleting one also erases that code's result. */
export const filesRead = new Set<string>();

/** Small files share a blob. */
const shared = new WeakMap<Blob, Pieces>();

function piecesOf(blob: Blob, fs: Internals) {
  const read = (start: number, end: number) => {
    try {
      return readBlob(blob.slice(start, end));
    } catch {
      // Any other error would end the interpreter.
      throw new fs.ErrnoError(EIO);
    }
  };
  const pieces = shared.get(blob) ?? new Pieces(read);
  shared.set(blob, pieces);
  return pieces;
}

/** Gives an empty file part of a blob. Writing to it or mapping it makes it an ordinary file. */
export function backFile(
  fileSystem: PyodideAPI["FS"],
  path: string,
  blob: Blob,
  offset: number,
  size: number,
) {
  const fs = fileSystem as unknown as Internals;
  const { node } = fs.lookupPath(path);
  const { node_ops, stream_ops } = node;
  let pieces: Pieces | undefined = piecesOf(blob, fs);
  const settle = (contents: Bytes) => {
    pieces?.release();
    pieces = undefined;
    Object.defineProperty(node, "contents", { value: contents, writable: true });
    return Object.assign(node, { node_ops, stream_ops }).contents;
  };
  Object.defineProperty(node, "contents", {
    set: settle,
    get() {
      if (size) filesRead.add(path);
      const contents = new Uint8Array(size);
      pieces?.copy(contents, 0, offset, offset + size);
      return settle(contents);
    },
  });
  node.node_ops = {
    ...node_ops,
    setattr(_, changes) {
      // Opening a file to replace it truncates it, which must not read it.
      if (changes.size !== undefined && changes.size <= size) node.usedBytes = size = changes.size;
      node_ops.setattr(node, changes);
    },
  };
  // A stream keeps these after the file has become ordinary.
  node.stream_ops = {
    ...stream_ops,
    close: () => pieces?.release(),
    read(stream, into, at, length, from) {
      filesRead.add(path);
      if (!pieces) return stream_ops.read(stream, into, at, length, from);
      const end = Math.min(size, from + length);
      pieces.copy(into, at, offset + from, offset + end);
      return Math.max(0, end - from);
    },
  };
  // This way it counts towards the file system's quota.
  fs.truncate(path, size);
}
