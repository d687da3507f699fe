"""Python for a worker, which finds what it can reach of the page and its storage."""

#: `await reached(*ways)` names each way that gives something, and any global of a page.
PROBE = """
async def attempt(reach):
    try:
        return bool(await reach())
    except Exception:
        return False

async def caches():
    return len(await js.caches.keys())

async def locks():
    return len((await js.navigator.locks.query()).held)

async def reached(*ways):
    found = [way.__name__ for way in ways if await attempt(way)]
    names = "document", "parent", "localStorage", "cookieStore"
    return found + [name for name in names if hasattr(js, name)]
"""
