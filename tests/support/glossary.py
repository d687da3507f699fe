"""The package that docs/features.md shows, and an agent file that uses it."""

import re

from tests.support.browser import ROOT

_MANUAL = (ROOT / "docs/features.md").read_text()
PACKAGE = dict(re.findall(r"(?ms)^```py\n# (\S+)\n(.*?)^```$", _MANUAL))
TERMS = {"terms/frond.txt": "A fern's leaf."}
AGENT = 'from glossary import Glossary\nagent = Agent(puppet, plugins=[Glossary("terms")])\n'
