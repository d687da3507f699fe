"""Finds the file of a site that a URL in one of its pages means."""

from collections.abc import Container
from urllib.parse import quote, unquote, urljoin, urlsplit


def resolve(url: str, base: str) -> str:
    """The path of a URL in the file at `base`. Empty if it is not a URL."""
    try:
        return unquote(urlsplit(urljoin(f"/{quote(base.lstrip('/'))}", url.strip())).path)
    except ValueError:
        return ""


def file_at(url: str, base: str, names: Container[str]) -> str | None:
    """`base` and the result are paths from the site's root.

    The host and the sub-path that the site is deployed at are not known, so a URL means the
    longest end of its path that is a file.
    """
    folders = resolve(url, base).split("/")[1:]
    for start in range(len(folders)):
        path = "/".join(folders[start:])
        for name in (path, f"{path}.html", f"{path.rstrip('/')}/index.html".lstrip("/")):
            if name in names:
                return name
    return None
