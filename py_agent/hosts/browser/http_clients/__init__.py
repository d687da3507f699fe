"""Sends the requests of httpx and requests through `ctx.fetch`. Only a site with one has this."""
