"""Reads a tool's result in MCP's shape, which a page's tools may use too."""

from binascii import a2b_base64
from typing import Any

from pydantic_core import from_json, to_json

from py_agent.messages import File, Status
from py_agent.tool import ToolResult
from py_agent.toolkit import viewable_type


def read_mcp_result(name: str, result: dict[str, Any]) -> ToolResult:
    texts: list[str] = []
    files: list[File] = []
    for block in result.get("content") or ():
        match block:
            case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
                texts.append(text)
            case {"data": str(data)} | {"resource": {"blob": str(data)}} if file := _shown(
                f"{name}-{len(files) + 1}", data
            ):
                files.append(file)
            case {"type": "resource_link", "uri": str(uri)} | {"resource": {"uri": str(uri)}}:
                texts.append(f"[Resource: {uri}]")
            case {"mimeType": str(kind)} | {"type": str(kind)}:
                texts.append(f"[Left out, as a model cannot be shown it: {kind}]")
    structured = result.get("structuredContent")
    if structured is not None and not _is_repeated(structured, texts):
        texts.append(to_json(structured, inf_nan_mode="null").decode())
    status: Status = "error" if result.get("isError") else "ok"
    return ToolResult("\n".join(texts), structured, files=files, status=status)


def _is_repeated(structured: Any, texts: list[str]) -> bool:
    """Servers should repeat the data as text, but many write only a remark about it."""
    if not texts:
        return False
    values = list(map(_parsed, texts))
    match structured:
        # The official Python package wraps what is no object, and gives each item a text.
        case {"result": value, **others} if not others and value in (
            *texts,
            *values,
            texts,
            values,
        ):
            return True
    return structured in ({}, *values)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except (ValueError, TypeError):
        return text


def _shown(stem: str, base64: str) -> File | None:
    """A file of the type that the bytes prove, whatever the server calls them."""
    base64 = "".join(base64.split())
    try:
        data = a2b_base64(base64, strict_mode=True)
    except ValueError:
        return None
    kind = viewable_type(data)
    return File(f"{stem}.{kind.partition('/')[2]}", kind, base64) if kind else None
