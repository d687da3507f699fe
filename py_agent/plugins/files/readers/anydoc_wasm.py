"""Runs anydoc in a browser, where it has no wheel, from its makers' build for npm.

A sandbox may not load a script, so this stands in for the one that wasm-bindgen wrote. It builds
the same objects as anydoc's wheel. The names below are those of the version that web/ pins.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from js import Uint8Array, WebAssembly
from pyodide.ffi import JsException, create_proxy, to_js

_WASM = files("anydoc_wasm") / "anydoc.wasm"
_FORMATS = ["doc", "docx", "odt", "pdf", "ppt", "pptx", "rtf", "epub", "xlsx", "ods", "odp", "csv"]
#: wasm-bindgen's handles for undefined, null, true and false. Those of objects follow.
_CONSTANTS = {1024: None, 1025: None, 1026: True, 1027: False}


class EncryptedError(Exception):
    pass


class ResourceLimitError(Exception):
    pass


class _Record:
    """A JavaScript object, or an error."""

    def __getattr__(self, name: str) -> None:
        return None


def to_document(data: bytes, format: str) -> Any:
    """Each call has a new instance, as a wasm memory never shrinks."""
    instance = _Instance()
    try:
        return instance.convert(data, format)
    except JsException as error:
        # Rust traps where it cannot allocate.
        raise MemoryError from error
    finally:
        instance.close()


@cache
def _module() -> Any:
    return WebAssembly.Module.new(to_js(_WASM.read_bytes()))


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()


class _Instance:
    """The wasm, and the objects that it holds by their handles, for one document."""

    def __init__(self) -> None:
        self._objects: dict[int, Any] = dict(_CONSTANTS)
        self._last = max(_CONSTANTS)
        objects, hold = self._objects, self._hold
        functions: dict[str, Callable[..., Any]] = {
            "__wbg_new_32b398fb48b6d94a": lambda: hold([]),
            "__wbg_new_da52cf8fe3429cb2": lambda: hold(_Record()),
            "__wbg_new_b667d279fd5aa943": self._new_error,
            # An asset's bytes, which are never used.
            "__wbg_new_cd45aabdf6073e84": lambda _: hold(None),
            "__wbg_from_13e323c65fc8f464": lambda _: hold(None),
            "__wbindgen_cast_0000000000000002": lambda *_: hold(None),
            "__wbindgen_cast_0000000000000001": lambda number: hold(int(number)),
            "__wbindgen_cast_0000000000000003": lambda *span: hold(self._read(*span).decode()),
            "__wbindgen_object_clone_ref": lambda handle: hold(objects[handle]),
            "__wbindgen_object_drop_ref": self._take,
            "__wbg_push_d2ae3af0c1217ae6": lambda to, item: objects[to].append(objects[item]),
            "__wbg_set_8a16b38e4805b298": lambda to, _, item: objects[to].append(self._take(item)),
            "__wbg_set_6be42768c690e380": lambda to, *pair: self._set(to, *map(self._take, pair)),
            "__wbg_set_8535240470bf2500": lambda to, *pair: self._set(to, *map(objects.get, pair)),
            "__wbg_getRandomValues_cc7f052a444bb2ce": lambda at, n: self._write(at, os.urandom(n)),
            "__wbg_String_8564e559799eccda": self._fail,
            "__wbg___wbindgen_throw_344f42d3211c4765": self._fail,
        }
        self._proxies = {name: create_proxy(function) for name, function in functions.items()}
        imports = to_js({"./anydoc_wasm_bg.js": self._proxies})
        self._exports = WebAssembly.Instance.new(_module(), imports).exports
        self._memory = self._exports.memory

    def convert(self, data: bytes, format: str) -> Any:
        result = getattr(self._exports, "__wbindgen_add_to_stack_pointer")(-16)
        start = getattr(self._exports, "__wbindgen_export")(len(data), 1)
        self._write(start, data)
        self._exports.toDocument(result, start, len(data), _FORMATS.index(format))
        document, failure, has_failed = memoryview(self._read(result, 12)).cast("i")
        if not has_failed:
            return self._objects[document]
        error = self._objects[failure]
        kinds = {"encrypted": EncryptedError, "resourceLimit": ResourceLimitError}
        raise kinds.get(error.code, ValueError)(error.message)

    def close(self) -> None:
        for proxy in self._proxies.values():
            proxy.destroy()
        del self._exports, self._memory

    def _hold(self, value: Any) -> int:
        self._last += 1
        self._objects[self._last] = value
        return self._last

    def _take(self, handle: int) -> Any:
        return _CONSTANTS[handle] if handle in _CONSTANTS else self._objects.pop(handle)

    def _set(self, handle: int, key: Any, value: Any) -> bool:
        is_name = key in ("kind", "marker")
        setattr(self._objects[handle], _snake_case(key), _snake_case(value) if is_name else value)
        return True

    def _new_error(self, start: int, size: int) -> int:
        handle = self._hold(_Record())
        self._set(handle, "message", self._read(start, size).decode())
        return handle

    def _read(self, start: int, size: int) -> bytes:
        return bytes(self._memory.buffer.slice(start, start + size).to_bytes())

    def _write(self, start: int, data: bytes) -> None:
        Uint8Array.new(self._memory.buffer, start, len(data)).assign(data)

    def _fail(self, *arguments: int) -> None:
        raise ValueError("anydoc failed")
