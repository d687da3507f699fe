import pytest

from py_agent.toolkit.sse import MAX_SIZE, SseParser, TooLarge


@pytest.mark.parametrize(
    ("stream", "events"),
    [
        (b"data: a\n\n", [("message", "a")]),
        (b"data:a\r\ndata:  b\r\n\r\n", [("message", "a\n b")]),
        (b"data: a\r\rdata: b\r\n\n", [("message", "a"), ("message", "b")]),
        (b"\xef\xbb\xbfdata: a\n\n\xef\xbb\xbfdata: b\n\n", [("message", "a")]),
        (b": ping\nevent: x\ndata: a:b\n\ndata\n\n", [("x", "a:b"), ("message", "")]),
        (b"event: x\n\nData: no\ndata : no\ndata: a\n\n", [("message", "a")]),
        ("data: é\u2028\x0b\x85🌍\n\n".encode(), [("message", "é\u2028\x0b\x85🌍")]),
        (b"id: 1\nretry: 50\n\nid: 2\ndata: a\n\n", [("message", "a")]),
        (b"data: \xff\n\ndata: unfinished\n", [("message", "\ufffd")]),
    ],
)
def test_follows_the_standard_however_the_bytes_are_split(stream, events):
    for size in range(1, len(stream) + 1):
        parser = SseParser()
        pieces = [
            piece for at in range(0, len(stream), size) for piece in (stream[at:][:size], b"")
        ]
        assert [event for piece in pieces for event in parser.feed(piece)] == events


@pytest.mark.parametrize("piece", [b"x" * 2**20, b"data: " + b"x" * 2**20 + b"\n"], ids=len)
def test_refuses_an_endless_line_or_event(piece):
    parser = SseParser()
    with pytest.raises(TooLarge):
        for _ in range(MAX_SIZE // 2**20 + 1):
            parser.feed(piece)
