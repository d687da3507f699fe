"""A mirror of Pyodide's packages: a folder with a lock, which a loopback server can serve."""

import hashlib
import json
import zipfile

from tests.support.wheels import make_wheel

WASM = "cp314-cp314-pyemscripten_2026_0_wasm32"


class Mirror:
    def __init__(self, folder):
        self.folder, self.packages = folder, {}
        folder.mkdir(parents=True, exist_ok=True)

    def wheel(self, name, source="", *, depends=(), version="1.0", tag=WASM, **options):
        path = make_wheel(self.folder, name, source, tag=tag, version=version, **options)
        self._list(name, version, path, depends, "site")
        return path

    def library(self, name, files, *, depends=()):
        with zipfile.ZipFile(path := self.folder / f"{name}-1.0.zip", "w") as archive:
            for member, data in files.items():
                archive.writestr(member, data)
        self._list(name, "1.0", path, depends, "dynlib")

    def answer(self, exchange):
        file = self.folder / exchange.path.rpartition("/")[2]
        exchange.reply(
            file.read_bytes() if file.is_file() else b"", status=200 if file.is_file() else 404
        )

    def _list(self, name, version, path, depends, install_dir):
        self.packages[name] = {
            "name": name,
            "version": version,
            "file_name": path.name,
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
            "depends": list(depends),
            "install_dir": install_dir,
        }
        lock = {"info": {"abi_version": "2026_0"}, "packages": self.packages}
        (self.folder / "pyodide-lock.json").write_text(json.dumps(lock))


def _sized(data):
    return bytes([len(data)]) + data


def _side_module(name, code, *, needed=None, imported=None):
    """A shared library in wasm, with one function that takes nothing and gives an int."""
    linking = b"\x01" + _sized(bytes(4))
    if needed:
        linking += b"\x02" + _sized(b"\x01" + _sized(needed))
    sections = {
        0: _sized(b"dylink.0") + linking,
        1: b"\x01\x60\x00\x01\x7f",
        2: b"\x01" + _sized(b"env") + _sized(imported) + b"\x00\x00" if imported else b"\x00",
        3: b"\x01\x00",
        7: b"\x01" + _sized(name) + b"\x00" + bytes([bool(imported)]),
        10: b"\x01" + _sized(b"\x00" + code + b"\x0b"),
    }
    return b"\0asm\1\0\0\0" + b"".join(bytes([id]) + _sized(data) for id, data in sections.items())


#: `half()` gives 21.
LIBHALF = _side_module(b"half", b"\x41\x15")
#: `whole()` gives `half() + half()`, so it loads only if libhalf.so can be found.
LIBWHOLE = _side_module(b"whole", b"\x10\x00\x10\x00\x6a", needed=b"libhalf.so", imported=b"half")
