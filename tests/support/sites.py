"""Small static sites, and ways to search them under CPython."""

from py_agent import Agent, Conversation, NativeHost
from py_agent.plugins import Site
from py_agent.providers import Call, Mock

AGENT = """from py_agent import Agent
from py_agent.plugins import Site
from py_agent.providers import SiteAnswers
agent = Agent(SiteAnswers(), plugins=[Site()])
"""
EMBEDDINGS = "Xenova/all-MiniLM-L6-v2"


def page(title, body, head="", lang="en"):
    return (
        f'<!doctype html>\n<html lang="{lang}"><head><meta charset="utf-8">{head}'
        f'<title>{title} - Shop</title><link rel="icon" href="data:,"></head>\n'
        '<body><nav><a href="/">Homeward</a></nav>\n'
        f"<main><h1>{title}</h1>\n{body}</main>\n</body>\n</html>\n"
    )


SHOP = {
    "index.html": page("Plant shop", "<p>We sell house plants.</p>"),
    "delivery/index.html": page(
        "Delivery",
        '<h2 id="cost">Cost</h2><p>Postage is five euros for each parcel.</p>'
        '<h2 id="time">Time</h2><p>A parcel takes three working days.</p>',
    ),
    "care/ferns & moss.html": page(
        "Ferns", '<h2 id="water">Watering</h2><p>Mist the fronds daily, and keep the soil damp.</p>'
    ),
    "jobs.html": page("Vacancies", "<p>We are hiring a gardener. Apply with your CV.</p>"),
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def conversation(folder, model):
    return Conversation(Agent(model, plugins=[Site()]), host=NativeHost(site=folder))


async def call(folder, name, **arguments):
    result = await conversation(folder, Mock([Call(name, arguments), "Done."])).send("Go")
    return next(message for message in result.messages if message.role == "tool")


async def urls(folder, query):
    return [hit["url"] for hit in (await call(folder, "search_site", query=query)).details["hits"]]


def sources(messages):
    notes = [each for each in messages if each.role == "note" and each.topic == "sources"]
    return [source["url"] for note in notes for source in note.details["sources"]]


def with_embeddings(source, model=EMBEDDINGS):
    return f'# /// script\n# [tool.py-agent]\n# embeddings = "{model}"\n# ///\n{source}'
