"""The suite's client command. It asks the test's process to be the client, which saves a start."""

import json
import os
import socket
import sys

port, url = sys.argv[1:]
job = {
    "url": url,
    "scenario": os.environ["MCP_CONFORMANCE_SCENARIO"],
    "context": json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")),
}
with socket.create_connection(("127.0.0.1", int(port))) as connection:
    connection.sendall(json.dumps(job).encode() + b"\n")
    sys.exit(connection.makefile().read() or None)
