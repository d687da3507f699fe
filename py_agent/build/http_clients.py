"""What a site needs, and what its author should know, if its tools use httpx or requests."""

import ast
from collections.abc import Iterable, Iterator, Mapping

from py_agent.build.wheels import Package
from py_agent.program import imported

_CLIENTS = {"httpx", "httpx2", "requests"}
_BLOCKING_IN_HTTPX = {
    "Client",
    "request",
    "stream",
    "get",
    "post",
    "put",
    "patch",
    "delete",
    "head",
}


def has_http_client(dependencies: Iterable[Package]) -> bool:
    return any(package.name in _CLIENTS for package in dependencies)


def http_warnings(modules: Mapping[str, ast.AST]) -> Iterator[str]:
    keywords = [n for tree in modules.values() for n in ast.walk(tree) if type(n) is ast.keyword]
    lists_origins = any(keyword.arg in ("network", None) for keyword in keywords)
    for path, tree in modules.items():
        for client in sorted(_CLIENTS.intersection(imported(tree))):
            if client == "requests" or _blocks_with(client, tree):
                yield (
                    f"{path} makes blocking requests with {client}, which fail in a browser "
                    "without JavaScript Promise Integration (JSPI), such as Safari 26. "
                    "httpx.AsyncClient and ctx.fetch work in all of them."
                )
            if not lists_origins:
                yield (
                    f"{path} uses {client}, but no tool lists an origin, so in a browser each "
                    'request is refused. Add it: @tool(network=["https://api.example.com"]).'
                )


def _blocks_with(client: str, tree: ast.AST) -> bool:
    nodes = list(ast.walk(tree))
    names = {n.asname or n.name for n in nodes if isinstance(n, ast.alias) and n.name == client}
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(name), attr) if (
                name in names and attr in _BLOCKING_IN_HTTPX
            ):
                return True
            case ast.ImportFrom(module, aliases) if module == client:
                if _BLOCKING_IN_HTTPX.intersection(alias.name for alias in aliases):
                    return True
    return False
