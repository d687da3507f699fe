// Runs model-written JavaScript in QuickJS, which sees the workspace and nothing else.
import variant from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSHandle,
} from "quickjs-emscripten-core";
import { inflateBytes } from "../boot/pack.ts";
import { messageOf } from "../protocol.ts";

const PAGE = 65536;
const STACK_BYTES = 256 * 1024;
/** QuickJS's flag for a script with top-level await. Its promise gives `{ value }`. */
const EVAL_ASYNC = 1 << 7;

// Evaluates to the function that shows a value.
const PRELUDE = `((print, file) => {
  const show = (value) => {
    if (value instanceof Error) return (value + "\\n" + (value.stack ?? "")).trim();
    if (typeof value !== "object" || value === null) return String(value);
    const plain = (_, v) =>
      v instanceof Map ? Object.fromEntries(v) : v instanceof Set ? [...v]
      : typeof v === "bigint" ? String(v) : v;
    try { return JSON.stringify(value, plain); } catch { return String(value); }
  };
  const log = (...values) => print(JSON.stringify(values.map(show).join(" ") + "\\n"));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, table: log, dir: log };
  const bytesOf = (data) => {
    if (ArrayBuffer.isView(data)) return data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength);
    if (data instanceof ArrayBuffer) return data;
    if (Array.isArray(data) && data.every((n) => n === (n & 255))) return new Uint8Array(data).buffer;
    throw new TypeError("files.write takes text or bytes. For other data, use JSON.stringify.");
  };
  globalThis.files = {
    list: () => JSON.parse(file("list", "")),
    read: (path) => file("read", String(path)),
    readBytes: (path) => new Uint8Array(file("readBytes", String(path))),
    write: (path, data) => typeof data === "string"
      ? file("write", String(path), JSON.stringify(data))
      : file("writeBytes", String(path), bytesOf(data)),
    delete: (path) => file("delete", String(path)),
  };
  return show;
})`;

/** The guest's Python, which owns the workspace's rules. A failure comes back as `{ error }`. */
export type FileCall = (
  verb: string,
  path: string,
  data?: string | Uint8Array,
) => string | Uint8Array | { error: string } | undefined;

/** Resolves to JSON: `value` or `error`, and `outOfMemory`. Each call has a fresh engine. */
export async function runJavaScript(
  code: string,
  print: (text: string) => void,
  file: FileCall,
  engine: Blob,
  memory: number,
): Promise<string> {
  // Only a maximum on the memory itself is a total cap: QuickJS's own limit is not.
  const wasmMemory = new WebAssembly.Memory({ initial: 256, maximum: Math.floor(memory / PAGE) });
  const wasmBinary = (await inflateBytes(engine)).buffer;
  const quickjs = await newQuickJSWASMModuleFromVariant(
    newVariant(variant, { wasmBinary, wasmMemory }),
  );
  // Nothing is disposed of: the whole engine is dropped when the call ends.
  const vm = quickjs.newContext();
  vm.runtime.setMaxStackSize(STACK_BYTES);
  // For the same reason as `keepStoppable` in limits.ts.
  vm.runtime.setInterruptHandler(() => false);
  // Text leaves the engine as JSON, because a plain string would end at its first NUL.
  const textOf = (json: QuickJSHandle): string => JSON.parse(vm.getString(json));
  const printer = vm.newFunction("print", (text) => void print(textOf(text)));
  const filer = vm.newFunction("file", (verbHandle, path, data) => {
    const verb = vm.getString(verbHandle);
    const given = data && (verb === "write" ? textOf(data) : vm.getArrayBuffer(data).value.slice());
    const answer = file(verb, vm.getString(path), given);
    if (typeof answer === "string") return vm.newString(answer);
    if (answer instanceof Uint8Array) return vm.newArrayBuffer(answer.buffer);
    if (answer) throw new Error(answer.error);
    return vm.undefined;
  });
  const prelude = vm.unwrapResult(vm.evalCode(PRELUDE, "prelude"));
  const shower = vm.unwrapResult(vm.callFunction(prelude, vm.undefined, printer, filer));
  const show = (value: QuickJSHandle) =>
    vm.getString(vm.unwrapResult(vm.callFunction(shower, vm.undefined, value)));
  const failed = (error: string) => {
    const isFull = wasmMemory.buffer.byteLength > memory * 0.8;
    const outOfMemory = /out of memory/.test(error) || (isFull && /^(null|)$/.test(error));
    return JSON.stringify({ error: error.replace(/\n.*\((prelude|native).*/g, ""), outOfMemory });
  };

  try {
    let started = vm.evalCode(code, "code.js", EVAL_ASYNC);
    if (started.error && show(started.error).startsWith("SyntaxError: return not in")) {
      started = vm.evalCode(`(async () => {${code}\n})()`, "code.js", EVAL_ASYNC);
    }
    if (started.error) return failed(show(started.error));
    vm.runtime.executePendingJobs();
    let state = vm.getPromiseState(started.value);
    // The last expression may be a promise itself, as `main()` is.
    if (state.type === "fulfilled") state = vm.getPromiseState(vm.getProp(state.value, "value"));
    if (state.type === "rejected") return failed(show(state.error));
    if (state.type === "pending") return failed("The code awaits a promise that never settles.");
    const { value } = state;
    return JSON.stringify({ value: vm.typeof(value) === "undefined" ? null : show(value) });
  } catch (error) {
    // Deep recursion overflows the host's stack, and a full heap can fail anywhere.
    return failed(wasmMemory.buffer.byteLength > memory * 0.8 ? "" : messageOf(error));
  }
}
