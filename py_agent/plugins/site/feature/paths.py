"""Finds the file of a site that a URL in one of its pages means."""

from collections.abc import Container
from urllib.parse import quote, unquote, urljoin, urlsplit


def file_at(url: str, base: str, names: Container[str]) -> str | None:
    """`base` and the result are paths from the site's root.

    The host and the sub-path that the site is deployed at are not known, so a URL means the
    longest end of its path that is a file.
    """
    try:
        folders = unquote(urlsplit(urljoin(f"/{quote(base.lstrip('/'))}", url.strip())).path).split(
            "/"
        )[1:]
    except ValueError:
        return None
    for start in range(len(folders)):
        path = "/".join(folders[start:])
        for name in (path, f"{path}.html", f"{path.rstrip('/')}/index.html".lstrip("/")):
            if name in names:
                return name
    return None
