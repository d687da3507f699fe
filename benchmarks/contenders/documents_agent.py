# /// script
# dependencies = ["pypdfium2", "python-calamine"]
# ///
"""The agent for the documents benchmark. A prompt is a tool's name and its arguments, as JSON."""

import io
import json

from py_agent import Agent, ToolContext, tool
from py_agent.model import Request
from py_agent.plugins import Files
from py_agent.providers import Call, Mock


@tool
def calamine(path: str, ctx: ToolContext) -> str:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(ctx.files.read_bytes(path)))
    return str(book.get_sheet_by_index(0, load_merged_cells=True).to_python()[-1])


@tool
def pdfium(path: str, ctx: ToolContext) -> str:
    from pypdfium2 import PdfDocument

    pages = PdfDocument(ctx.files.read_bytes(path))
    texts: list[str] = [page.get_textpage().get_text_range() for page in pages]
    return texts[-1]


def reply(request: Request) -> str | Call:
    if request.tool_results:
        return request.tool_results[0].text
    return Call(*json.loads(request.last_user_text)) if request.last_user_text != "Take" else "OK"


agent = Agent(Mock(reply), tools=[calamine, pdfium], plugins=[Files()], send_attachments=False)
