"""All that model-written code can fetch: one package index, if the author allows it."""

import re
from collections.abc import Mapping
from urllib.parse import urldefrag, urljoin

from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.loop.calls.fetch import restricted_fetch
from py_agent.tool import Response
from py_agent.toolkit.origins import origin_of

_ACCEPT = {"accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.5"}


class PackageSource:
    """Serves the index's page for a project, and the files that those pages list."""

    def __init__(self, host: Host, index: str | None) -> None:
        self.index = index and host.resolve(index).rstrip("/")
        self._host = host
        self._listed: set[str] = set()

    async def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> Response:
        url = urldefrag(url).url
        project = rf"{re.escape(self.index or '')}/[a-z0-9][a-z0-9-]{{0,80}}/"
        is_page = bool(self.index and re.fullmatch(project, url))
        if not is_page and url.removesuffix(".metadata") not in self._listed:
            raise ToolError("Code in this sandbox has no network.")
        # The sandbox's own method, headers and body are dropped: they could carry data out.
        response = await restricted_fetch(self._host, [origin_of(url) or ""])(
            "GET", url, _ACCEPT if is_page else {}, None
        )
        if is_page and response.ok:
            self._listed |= {urldefrag(urljoin(url, link)).url for link in _links(response)}
        return response


def _links(page: Response) -> list[str]:
    if "json" in page.headers.get("content-type", ""):
        return [file["url"] for file in page.json()["files"]]
    from html import unescape

    return [unescape(link) for link in re.findall(r"""href=["']([^"']+)""", page.text)]
