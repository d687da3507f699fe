"""Files that are generated, or that record where packages came from."""

import re

from scripts import event_types
from tests.support.browser import ROOT


def test_the_typescript_events_match_the_python_ones(built_runtime):
    assert event_types.TARGET.read_text() == event_types.generate(), (
        "Run: python -m scripts.event_types"
    )


def test_lock_files_name_no_registry():
    assert '"resolved"' not in (ROOT / "web/package-lock.json").read_text()
    for path in (ROOT / "requirements").glob("*.txt"):
        assert not re.search("https?://|file:", path.read_text())
