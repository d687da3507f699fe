// The parts of Pyodide's Emscripten module that a start uses.
import type { PyodideAPI } from "pyodide";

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
