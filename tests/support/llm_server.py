"""A stand-in for a language model's server: OpenAI's chat completions and responses, and Anthropic's messages."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    number: int  # from 1
    at: float
    authorization: str
    body: dict

    @property
    def message(self):
        content = (self.body.get("input") or self.body["messages"])[-1]["content"]
        return json.loads(content if isinstance(content, str) else content[0]["text"])

    @property
    def pair(self):
        return self.message["pair"]["left"], self.message["pair"]["right"]


@dataclass
class Failure:
    status: int
    message: str = "Sorry"
    code: str | None = None
    headers: dict = field(default_factory=dict)


def says(answer, reason="They look so."):
    return json.dumps({"reason": reason, "answer": answer})


def by_city(request):
    left, right = request.pair
    return says("yes" if left.get("city") == right.get("city") else "no")


class LlmServer(ThreadingHTTPServer):
    """``reply`` takes a ``Request``. It returns the text, a ``Failure``, or ``None`` to drop the connection."""

    request_queue_size = 128

    def __init__(self, reply):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.host}/v1"
        self.reply, self.usage, self.requests = reply, None, []
        self.lock, self.stopping = threading.Lock(), threading.Event()
        self.in_flight = self.most_in_flight = 0

    def crowd(self, **settings):
        return {"kind": "llm", "model": "vllm:judge", "url": self.url} | settings


def _completion(text, usage):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return {"object": "chat.completion", "created": _CREATED, "choices": [choice], "usage": usage}


def _response(text, usage):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"id": "1", "type": "message", "role": "assistant", "status": "completed", "content": content}]
    return {
        "object": "response",
        "created_at": _CREATED,
        "status": "completed",
        "output": output,
        "usage": usage,
    }


def _message(text, usage):
    message = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}]}
    return message | {"stop_reason": "end_turn", "usage": usage or {"input_tokens": 0, "output_tokens": 0}}


_CREATED = 1_790_000_000
_SHAPES = {"/v1/chat/completions": _completion, "/v1/responses": _response, "/v1/messages": _message}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            request = Request(len(server.requests) + 1, time.monotonic(), self.headers["Authorization"], body)
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        shape = _SHAPES.get(self.path.partition("?")[0])
        reply = server.reply(request) if shape else Failure(404, "Not found")
        with server.lock:
            server.in_flight -= 1
        if isinstance(reply, Failure):
            self._send(reply.status, {"error": {"message": reply.message, "code": reply.code}}, reply.headers)
        elif reply is not None:
            self._send(200, {"id": "1", "model": body["model"]} | shape(reply, server.usage), {})

    def _send(self, status, body, headers):
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def llm_server(reply=by_city):
    with LlmServer(reply) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
