// Constants that scripts/bundle.mjs defines, and APIs that the DOM's types lack.
declare const FRAME_SCRIPT: string;
declare const FRAME_HASH: string;
declare const RELEASE: string;
declare const LOCK_INFO: { python: string };

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}

declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

declare module "pyodide/pyodide.asm.mjs" {
  export default function createModule(settings: unknown): Promise<unknown>;
}

/** The text of that script, bundled by scripts/bundle.mjs to run in a worker. */
declare module "worker:*" {
  const source: string;
  export default source;
}

declare module "markdown-it-footnote" {
  export default function footnotes(markdown: unknown): void;
}
