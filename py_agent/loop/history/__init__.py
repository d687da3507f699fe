"""Makes a stored history fit to send: repairs it, and fits its files into the request."""
