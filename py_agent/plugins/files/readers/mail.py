"""Reads an e-mail: who sent it to whom, its text, and its attachments."""

from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from typing import cast

from py_agent.plugins.files.readers.document import Content, picture
from py_agent.toolkit import decode_file, web_encoding

_DOCUMENTS = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")


def read_mail(data: bytes, read_attachment: Callable[[bytes], str]) -> Content:
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    return Content(_message_text(message, read_attachment))


def _message_text(message: EmailMessage, read_attachment: Callable[[bytes], str]) -> str:
    headers = "\n".join(f"{name}: {message[name]}" for name in _HEADERS if name in message)
    return "\n\n".join(filter(None, [headers, *_blocks(message, read_attachment)]))


def _blocks(part: MIMEPart, read_attachment: Callable[[bytes], str]) -> Iterator[str]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind.startswith("multipart/") and part.is_multipart():
        parts = list(part.iter_parts())
        # The last version is the fullest. The plain one often says only to look at that.
        if kind == "multipart/alternative":
            parts = [each for each in parts if each.get_content_type() != "text/calendar"][-1:]
        for each in parts:
            yield from _blocks(each, read_attachment)
    elif kind == "message/rfc822":
        yield "[Attached e-mail]"
        yield _message_text(part.get_content(), read_attachment)
    elif kind.startswith("image/"):
        yield picture(name)
    else:
        if name:
            yield f"[Attachment: {name}]"
        data = cast(bytes, part.get_payload(decode=True) or b"")
        if data.startswith(_DOCUMENTS) or (name or "").lower().endswith(".eml"):
            yield read_attachment(data)
        elif (text := _decoded(data, part.get_content_charset(""))) is None:
            yield "[It is a binary file, and was not read.]"
        elif kind == "text/html":
            # A plain message needs no download.
            from py_agent.plugins.files.readers.mail_html import html_text

            yield html_text(text)
        else:
            yield text.replace("\r\n", "\n").strip()


def _decoded(data: bytes, label: str) -> str | None:
    try:
        return data.decode(web_encoding(label))
    except (LookupError, UnicodeDecodeError):
        return found.text if (found := decode_file(data)) else None
