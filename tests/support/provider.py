"""A loopback imitation of the Anthropic Messages API and of OpenAI's Chat Completions and Responses APIs."""

import itertools
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_ids = itertools.count()


@dataclass
class Call:
    """A scripted reply that calls a tool. A list of them is one reply with parallel calls."""

    name: str
    args: dict


def call(name, /, **args):
    return Call(name, args)


def delegate(subagent="general-purpose"):
    return call("task", subagent_type=subagent, description="Do it.")


FAILURE = object()
"""A scripted reply that is an HTTP error, of a kind that the clients do not retry."""


def _anthropic(model, text, calls):
    blocks = [
        {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": each.name, "input": each.args} for each in calls
    ]
    return {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _chat(model, text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{next(_ids)}",
                "type": "function",
                "function": {"name": each.name, "arguments": json.dumps(each.args)},
            }
            for each in calls
        ]
    return {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "finish_reason": "tool_calls" if calls else "stop", "message": message}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _responses(model, text, calls):
    items = [
        {
            "type": "function_call",
            "id": f"fc_{next(_ids)}",
            "call_id": f"call_{next(_ids)}",
            "name": each.name,
            "arguments": json.dumps(each.args),
        }
        for each in calls
    ]
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {
        "type": "message",
        "id": f"msg_{next(_ids)}",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }
    return {
        "id": f"resp_{next(_ids)}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": items or [message],
        "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
    }


_ROUTES = {"/v1/messages": _anthropic, "/v1/chat/completions": _chat, "/v1/responses": _responses}


def _text(content):
    return "".join(block.get("text", "") for block in content) if isinstance(content, list) else content or ""


@dataclass
class Received:
    """One request, in any of the three APIs."""

    body: dict

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def system(self):
        inline = [message["content"] for message in self.messages if message.get("role") in ("system", "developer")]
        return "".join(map(_text, [self.body.get("system"), self.body.get("instructions"), *inline]))

    @property
    def tools(self):
        definitions = [tool.get("function", tool) for tool in self.body.get("tools") or []]
        return {
            tool.get("name") or tool["type"]: {
                "description": tool.get("description") or "",
                "parameters": tool.get("input_schema") or tool.get("parameters") or {},
            }
            for tool in definitions
        }

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Provider:
    """Answers with the `script`, one reply for each request, and then with "ok"."""

    def __init__(self):
        self.script = []
        self.requests = []
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, answer = provider._answer(urlsplit(self.path).path, body)
                payload = json.dumps(answer).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def environment(self):
        """Points the providers' clients here."""
        return {
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "GOOGLE_GEMINI_BASE_URL"), self.url),
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE", "DEEPSEEK_API_BASE"), f"{self.url}/v1"),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY", "GOOGLE_API_KEY"), "dummy"),
            **dict.fromkeys(("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"), "false"),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, body):
        self.requests.append(Received(body))
        reply = self.script.pop(0) if self.script else "ok"
        if reply is FAILURE or path not in _ROUTES:
            return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": "scripted failure"}}
        calls = [] if isinstance(reply, str) else reply if isinstance(reply, list) else [reply]
        return 200, _ROUTES[path](body.get("model", ""), "" if calls else reply, calls)
