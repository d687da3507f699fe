// The stored form of a memory snapshot: the pages that are not blank, and a checksum.
//
// In 32-bit words: the checksum, the size in bytes of Pyodide's header, the number of pages in the
// heap, the header, a word for each page that is 1 if it is stored, and those pages.

const PAGE_WORDS = 1024;
const OWN_WORDS = 3;

export interface Snapshot {
  /** What Pyodide puts before the heap. */
  header: Uint8Array<ArrayBuffer>;
  heapBytes: number;
  /** Leaves blank pages untouched, so that they take no memory. */
  writeTo(heap: ArrayBufferLike): void;
}

// Not SHA-256: this guards against accidents, and a digest of 20 MB would delay every start.
function checksum(words: Int32Array, layout: string): number {
  let sum = words.length;
  for (const letter of layout) sum = Math.imul(sum ^ letter.charCodeAt(0), 0x01000193);
  for (let at = 1; at < words.length; at++) {
    sum = Math.imul(((sum << 13) | (sum >>> 19)) ^ (words[at] as number), 0x01000193);
  }
  return sum;
}

const pageOf = (words: Int32Array, page: number) =>
  words.subarray(page * PAGE_WORDS, (page + 1) * PAGE_WORDS);

function isBlank(page: Int32Array) {
  for (let at = 0; at < PAGE_WORDS; at++) if (page[at]) return false;
  return true;
}

/** `made` is from Pyodide's `makeMemorySnapshot`. Its second word says where the heap begins. */
export function encodeSnapshot(made: Uint8Array, layout: string): Uint8Array<ArrayBuffer> {
  const all = new Int32Array(made.buffer);
  const header = all.subarray(0, (all[1] as number) / 4);
  const heap = all.subarray(header.length);
  const pages = Array.from({ length: heap.length / PAGE_WORDS }, (_, page) => pageOf(heap, page));
  const flags = pages.map((page) => Number(!isBlank(page)));
  const stored = pages.filter((_, page) => flags[page]);
  const parts = [[0, header.byteLength, pages.length], header, flags, ...stored];
  const words = new Int32Array(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) {
    words.set(part, at);
    at += part.length;
  }
  words[0] = checksum(words, layout);
  return new Uint8Array(words.buffer);
}

export function decodeSnapshot({ buffer }: Uint8Array<ArrayBuffer>, layout: string): Snapshot {
  const words = new Int32Array(buffer, 0, buffer.byteLength >> 2);
  const [sum, headerBytes = 0, pageCount = 0] = words;
  if (sum !== checksum(words, layout)) {
    throw new Error("it is damaged, or was made for another runtime or browser");
  }
  const flagsAt = OWN_WORDS + headerBytes / 4;
  const stored = words.subarray(flagsAt + pageCount);
  return {
    header: new Uint8Array(buffer, OWN_WORDS * 4, headerBytes).slice(),
    heapBytes: pageCount * PAGE_WORDS * 4,
    writeTo(memory) {
      const heap = new Int32Array(memory);
      for (let [page, next] = [0, 0]; page < pageCount; page++) {
        const target = pageOf(heap, page);
        if (words[flagsAt + page]) target.set(pageOf(stored, next++));
        else if (!isBlank(target)) target.fill(0);
      }
    },
  };
}
