// Puts the libraries that Python starts with into its file system, and links the shared ones.

import type { PyodideAPI } from "pyodide";
import { free } from "../bytes.ts";
import { type Files, split } from "./pack.ts";

/** The parts of Pyodide's Emscripten module that a start uses. */
export interface Emscripten {
  FS: PyodideAPI["FS"];
  HEAP8: Int8Array;
  wasmTable: WebAssembly.Table;
  API: { restoreSnapshot(snapshot: Uint8Array): unknown };
  preloadedWasm: Record<string, unknown>;
  addRunDependency(name: string): void;
  removeRunDependency(name: string): void;
  growMemory(size: number): void;
  loadWebAssemblyModule(
    code: WebAssembly.Module,
    flags: object,
    name: string,
    scope: object,
  ): unknown;
}

interface Libraries {
  files: Files;
  shared: [path: string, code: WebAssembly.Module][];
  /** Pyodide lists the packages that it finds at start, and cannot then make a snapshot. */
  metadata: Files;
}

/** Python's wasm modules, and those of the libraries that it starts with. */
export const compiled: WebAssembly.Module[] = [];

/** Frees the bytes. */
export function compile(bytes: Uint8Array<ArrayBuffer>) {
  const code = WebAssembly.compile(bytes);
  free(bytes);
  return code.then((module) => {
    compiled.push(module);
    return module;
  });
}

/** Each file gets a buffer of its own, so that a shared library's can be freed once it is compiled. */
export async function readLibraries(packs: Uint8Array<ArrayBuffer>[]): Promise<Libraries> {
  const files: Files = [];
  const metadata: Files = [];
  const shared: Promise<Libraries["shared"][number]>[] = [];
  for (const [path, bytes] of packs.flatMap(split)) {
    if (path.endsWith(".so")) {
      shared.push(compile(bytes.slice()).then((code) => [path, code]));
      files.push([path, new Uint8Array()]);
    } else (path.includes(".dist-info/") ? metadata : files).push([path, bytes.slice()]);
  }
  free(packs);
  return { files, metadata, shared: await Promise.all(shared) };
}

/** Leaves the metadata to the caller. */
export async function install(module: Emscripten, { files, shared }: Libraries) {
  const flags = { loadAsync: true, nodelete: true, allowUndefined: true };
  for (const [path, code] of shared) {
    module.preloadedWasm[path] = await module.loadWebAssemblyModule(code, flags, path, {});
  }
  writeFiles(module.FS, files);
}

export function writeFiles(fs: Emscripten["FS"], files: Files, prefix = "") {
  const folders = new Set<string>();
  for (const [name, bytes] of files) {
    const path = prefix + name;
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) fs.mkdirTree(folder);
    folders.add(folder);
    fs.writeFile(path, bytes, { canOwn: true } as object);
  }
}
