"""Put an AI agent on a web page."""
