"""Lets micropip reach the index of `Code(index=)`, through the port."""

from py_agent.errors import ToolError
from py_agent.tool import Response, ToolContext


def connect_micropip(index: str, ctx: ToolContext) -> None:
    """Its downloads are made on behalf of this call."""
    import micropip
    from micropip._compat import compatibility_layer as layer

    async def get(url: str) -> Response:
        response = await ctx.fetch(url)
        if not response.ok:
            raise ToolError(f"The package index answered {response.status} for {url}.")
        return response

    async def fetch_bytes(url: str, kwargs: object) -> bytes:
        if url.startswith("emfs:"):
            with open(url.removeprefix("emfs:"), "rb") as file:
                return file.read()
        return (await get(url)).content

    async def fetch_string_and_headers(url: str, kwargs: object) -> tuple[str, dict[str, str]]:
        response = await get(url)
        return response.text, dict(response.headers)

    layer.fetch_bytes = staticmethod(fetch_bytes)
    layer.fetch_string_and_headers = staticmethod(fetch_string_and_headers)
    micropip.set_index_urls(index)
