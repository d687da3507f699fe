// What Python must do differently on some devices.

/**
 * On iOS 18, the wasm-gc through which Python calls C functions can hang or crash the tab (WebKit
 * bug 293113). JavaScript then stands in for all of Pyodide's wasm-gc, which is safe but breaks JSPI.
 * That came to WebKit after the fix, so an iOS that has it needs no stand-in. Only a page can tell an
 * iPad, which claims to be a Mac.
 */
export function needsJsCalls() {
  const { userAgent, maxTouchPoints } = navigator;
  const isIos = /iPhone|iPad|iPod/.test(userAgent) || (/Mac/.test(userAgent) && maxTouchPoints > 1);
  return isIos && !("Suspending" in WebAssembly);
}
