"""Serves one set-up over HTTP, with only the standard library: python -m benchmarks.agents.host NAME PORT."""

import json
import sys
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
        try:
            status, reply = 200, {"answer": import_module(f"benchmarks.agents.setups.{sys.argv[1]}").answer(prompt)}
        except Exception as error:
            with Path("crashes.log").open("a") as log:
                traceback.print_exc(file=log)
            status, reply = 500, {"error": repr(error)}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
