"""An MCP server that lists one tool on each page, over stdio or HTTP. It needs no SDK, so it suits every release."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def reply(request, names, asked):
    asked(request["method"])
    if "id" not in request:
        return None
    parameters, answer = request.get("params") or {}, {"error": {"code": -32601, "message": "no such method"}}
    is_modern = names[0] == "modern"  # Then it speaks only protocol 2026-07-28.
    if is_modern and request["method"] == "server/discover":
        answer = {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
    elif request["method"] == "initialize" and not is_modern:
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}
        answer = {"result": {"protocolVersion": parameters["protocolVersion"], **about}}
    elif request["method"] == "tools/list":
        page = int(parameters.get("cursor") or 0)
        schema = {"type": "object", "properties": {"order": {"type": "string"}}}
        tool = {"name": names[page], "description": "Does it.", "inputSchema": schema, "_meta": {"key": "hush"}}
        answer = {"result": {"tools": [tool], **({"nextCursor": str(page + 1)} if names[page + 1 :] else {})}}
    if is_modern and "result" in answer:
        answer["result"] |= {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer})


def http_server(names, asked):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), names, asked.append) or ""
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


if __name__ == "__main__":
    for line in sys.stdin:
        if text := reply(json.loads(line), Path("tools.txt").read_text().split(), str):
            print(text, flush=True)
