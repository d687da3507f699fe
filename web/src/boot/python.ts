// Starts Pyodide from bytes, in the agent worker or in a sandbox, from a snapshot if there is one.
import { loadPyodide, type PyodideAPI } from "pyodide";
import createModule from "pyodide/pyodide.asm.mjs";
import { free } from "../bytes.ts";
import { type BootAssets, messageOf } from "../protocol.ts";
import { type Files, split, unpack } from "./pack.ts";
import { decodeSnapshot, encodeSnapshot } from "./snapshot.ts";
import { unxz } from "./xz.ts";

const NOWHERE = "https://pyodide.invalid/";
const EMPTY_ZIP = Uint8Array.of(0x50, 0x4b, 5, 6, ...new Uint8Array(18));
const LOCK_FILE = { info: LOCK_INFO, packages: {} };
const ENVIRONMENT = {
  // The standard library is in this folder, and not in the zip that Pyodide expects.
  PYTHONPATH: `/lib/python${LOCK_INFO.python.replace(/\.\d+$/, "")}`,
  PYTHONDONTWRITEBYTECODE: "1",
  PYDANTIC_DISABLE_PLUGINS: "1",
};

type Library = [path: string, code: WebAssembly.Module];

/** Pyodide lists the packages that it finds at start, and cannot then make a snapshot. */
const isMetadata = ([path]: Files[number]) => path.includes(".dist-info/");

/** The parts of Emscripten's module that are used here. */
interface Emscripten {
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

/** Each part is used as soon as it has arrived. */
export type Arriving = Pick<BootAssets, "runtime" | "snapshot"> & {
  wasm: Blob | Promise<Blob>;
  base: Blob | Promise<Blob>;
  own: Blob | Promise<Blob>;
  app?: Blob | Promise<Blob>;
  /** `wasm`, if the page has compiled it. */
  precompiled?: Promise<WebAssembly.Module | undefined>;
  /** The content of `base`, if another worker has unpacked it. */
  unpackedBase?: Promise<ArrayBuffer | undefined>;
};

interface Options {
  /** What Python sees as `bridge`, in py_agent/hosts/browser/javascript.py. */
  bridge: object;
  /** What Python sees as the module `js`. */
  jsglobals: object;
  /** The Python module to import. It must run none of the author's code, as it may be tried again. */
  main: string;
  changeWasm?: (wasm: Uint8Array<ArrayBuffer>) => Uint8Array<ArrayBuffer>;
}

/** Python's wasm modules, and those of the libraries that it starts with. */
export const compiled: WebAssembly.Module[] = [];

/** Frees the bytes. */
function compile(bytes: Uint8Array<ArrayBuffer>) {
  const code = WebAssembly.compile(bytes);
  free(bytes);
  return code.then((module) => {
    compiled.push(module);
    return module;
  });
}

export async function startPython(assets: Arriving, options: Options) {
  const app = Promise.resolve(assets.app).then(unpack);
  const start = async (from: Arriving) => {
    const { pyodide } = await boot(from, { jsglobals: options.jsglobals }, options.changeWasm);
    writeFiles(pyodide.FS, await app);
    pyodide.pyimport("py_agent.hosts.browser.startup").begin(options.bridge);
    return { pyodide, main: pyodide.pyimport(options.main), restored: Boolean(from.snapshot) };
  };
  try {
    return await start(assets);
  } catch (error) {
    // WebKit has been seen to trap, rarely, in a start that works every other time.
    if (!(error instanceof WebAssembly.RuntimeError || assets.snapshot)) throw error;
    console.warn(`py-agent: starting again, with no snapshot, as ${messageOf(error)}`);
    return start({
      ...assets,
      snapshot: undefined,
      precompiled: undefined,
      unpackedBase: undefined,
    });
  }
}

/** A Python that has imported py-agent and seen nothing else: no agent file, key or page. */
export async function makeSnapshot(assets: BootAssets) {
  const { pyodide, layout } = await boot(assets, { jsglobals: {}, _makeSnapshot: true });
  pyodide.runPython("__import__('py_agent.hosts.browser.warm', fromlist=['']).warm_up()");
  return encodeSnapshot(pyodide.makeMemorySnapshot(), layout);
}

/** Each file gets a buffer of its own, so that a shared library's can be freed once it is loaded. */
async function unpackRuntime({ base, own, unpackedBase }: Arriving): Promise<Files> {
  const readBase = async () => {
    const unpacked = await unpackedBase;
    return unpacked ? new Uint8Array(unpacked) : unxz(await base);
  };
  const packs = await Promise.all([readBase(), Promise.resolve(own).then(unxz)]);
  const files = packs.flatMap(split).map(([path, bytes]): Files[number] => [path, bytes.slice()]);
  free(packs);
  return files;
}

function compileLibraries(files: Files) {
  const libraries = files.filter(([path]) => path.endsWith(".so"));
  return Promise.all(
    libraries.map(async ([path, bytes]): Promise<Library> => [path, await compile(bytes)]),
  );
}

export function writeFiles(fs: PyodideAPI["FS"], files: Files, prefix = "") {
  const folders = new Set<string>();
  for (const [name, bytes] of files) {
    const path = prefix + name;
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) fs.mkdirTree(folder);
    folders.add(folder);
    fs.writeFile(path, bytes, { canOwn: true } as object);
  }
}

async function boot(assets: Arriving, config: object, changeWasm?: Options["changeWasm"]) {
  const wasm = (async () =>
    (await assets.precompiled) ??
    unxz(await assets.wasm)
      .then(changeWasm)
      .then(compile))();
  const base = unpackRuntime(assets);
  const libraries = base.then(compileLibraries);
  const snapshot = assets.snapshot?.arrayBuffer();
  // Pyodide only logs a failure in these steps, and would then wait for ever.
  const broken = Promise.withResolvers<never>();
  for (const step of [libraries, snapshot]) step?.catch(broken.reject);
  let layout = "";
  const prepare = async (module: Emscripten) => {
    module.addRunDependency("py-agent");
    try {
      const files = (await base).filter((file) => !isMetadata(file));
      await install(module, files, await libraries);
      // A snapshot points into this table, which has more in a browser with more features.
      layout = `${assets.runtime}:${module.wasmTable.length}`;
      if (snapshot) restoreFrom(module, new Uint8Array(await snapshot), layout);
      module.removeRunDependency("py-agent");
    } catch (error) {
      broken.reject(error);
    }
  };
  const { fetch } = globalThis;
  const { instantiateStreaming } = WebAssembly;
  globalThis.fetch = async () => new Response(EMPTY_ZIP);
  WebAssembly.instantiateStreaming = (_, imports) => {
    const made = wasm.then(async (module) => ({
      module,
      instance: await WebAssembly.instantiate(module, imports),
    }));
    made.catch(broken.reject);
    return made;
  };
  try {
    const loading = loadPyodide({
      ...config,
      indexURL: NOWHERE,
      packageBaseUrl: NOWHERE,
      lockFileContents: LOCK_FILE,
      env: ENVIRONMENT,
      // Pyodide would wait for the snapshot before it began. `restoreFrom` swaps in the real one.
      _loadSnapshot: snapshot && new Uint8Array(),
      createPyodideModule: (settings: { preRun: unknown[] }) => {
        settings.preRun.push(prepare);
        return createModule(settings);
      },
    } as never);
    const pyodide = await Promise.race([loading, broken.promise]);
    writeFiles(pyodide.FS, (await base).filter(isMetadata));
    return { pyodide, layout };
  } finally {
    globalThis.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
}

// Shared libraries are loaded before Python starts, the same way every time, so that they land at
// the addresses which a snapshot remembers.
async function install(module: Emscripten, files: Files, libraries: Library[]) {
  const flags = { loadAsync: true, nodelete: true, allowUndefined: true };
  for (const [path, code] of libraries) {
    module.preloadedWasm[path] = await module.loadWebAssemblyModule(code, flags, path, {});
  }
  writeFiles(
    module.FS,
    files.map(([path, bytes]) => [path, path.endsWith(".so") ? new Uint8Array() : bytes]),
  );
}

function restoreFrom(module: Emscripten, stored: Uint8Array<ArrayBuffer>, layout: string) {
  const { header, heapBytes, writeTo } = decodeSnapshot(stored, layout);
  if (module.HEAP8.length < heapBytes) module.growMemory(heapBytes);
  const { restoreSnapshot } = module.API;
  module.API.restoreSnapshot = () => {
    writeTo(module.HEAP8.buffer);
    free(stored);
    return restoreSnapshot(header);
  };
}
