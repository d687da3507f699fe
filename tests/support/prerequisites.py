"""Sets up what some tests need besides Python. Run as a script, it installs the browsers."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONFORMANCE = ROOT / "tests/mcp/conformance"
#: Each browser's packages in Debian.
PACKAGES = {
    "chromium": ["chromium"],
    "firefox": ["firefox-esr"],
    "webkit": ["webkit2gtk-driver", "xvfb", "xauth"],
}


def _find(variable, *names):
    return next(filter(None, map(shutil.which, (os.environ.get(variable, ""), *names))), None)


def find_chromium():
    """The path of an installed Chromium, or None for Playwright's own."""
    return _find("CHROMIUM", "chromium", "chromium-browser", "google-chrome")


def find_firefox():
    return _find("FIREFOX", "firefox-esr", "firefox")


def find_webkit():
    """The path of WebKit's driver, if there is also a display to run it on."""
    return shutil.which("xvfb-run") and _find("WEBKIT_DRIVER", "WebKitWebDriver")


_FINDERS = {"chromium": find_chromium, "firefox": find_firefox, "webkit": find_webkit}


@contextmanager
def one_at_a_time(job):
    """Keeps out the other workers of a parallel run."""
    (ROOT / "build").mkdir(exist_ok=True)
    with (ROOT / "build" / f"{job}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _succeeds(*command):
    return subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0


def install_browsers(engines):
    """Chromium is required. Without one of the others, its tests are skipped."""
    with one_at_a_time("browsers"):
        missing = [engine for engine in engines if not _FINDERS[engine]()]
        if missing and os.geteuid() == 0 and shutil.which("apt-get"):
            print(f"Installing {', '.join(missing)}...", flush=True)
            _succeeds("apt-get", "update", "-qq")
            for engine in missing:
                lean = ["--no-install-recommends"] if engine == "webkit" else []
                _succeeds("apt-get", "install", "-y", "-qq", *lean, *PACKAGES[engine])
        for engine in missing:
            if _FINDERS[engine]():
                continue
            advice = f"Install it (on Debian: sudo apt install {' '.join(PACKAGES[engine])})"
            if engine != "chromium":
                print(f"No {engine}, so its tests will be skipped. {advice}.", flush=True)
            elif not _succeeds(sys.executable, "-m", "playwright", "install", "chromium"):
                sys.exit(f"These tests need Chromium. {advice}, or set CHROMIUM to its path.")


def build_runtime():
    subprocess.run([sys.executable, ROOT / "scripts/build_runtime.py"], check=True)


def install_conformance_suite():
    wanted, stamp = CONFORMANCE / "package-lock.json", CONFORMANCE / "node_modules/installed"
    with one_at_a_time("conformance"):
        if stamp.exists() and stamp.read_bytes() == wanted.read_bytes():
            return
        command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(command, cwd=CONFORMANCE, stdout=subprocess.DEVNULL, check=True)
        shutil.copy(wanted, stamp)


if __name__ == "__main__":
    install_browsers(PACKAGES)
