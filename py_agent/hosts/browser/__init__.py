"""The browser: the only code that touches JavaScript."""
