"""A scripted model API on loopback. A subclass speaks one vendor's protocol."""

import json
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "made-up-key-for-the-loopback-mock"
SUMMARY = "Some work was discussed."


@dataclass(frozen=True)
class Call:
    """A call of a tool, by the name that the program gives it."""

    name: str
    arguments: dict


@dataclass(frozen=True)
class Reply:
    """One answer of the model. Without a call it ends the turn."""

    text: str = ""
    call: Call | None = None
    context: int = 20_000  # the tokens that the request is said to hold
    after: float = 0  # seconds for which the request hangs first


@dataclass(frozen=True)
class Failure:
    """An HTTP error. It answers every chat request for as long as it heads the script."""

    status: int
    error_type: str
    message: str
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    kind: str  # "chat", "summary", or "side" for a chore such as a title
    path: str
    body: dict

    @property
    def text(self):
        """Everything that the model was given."""
        return text_of(self.body)


def text_of(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else ""


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def event(name, **fields):
    return f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n"


def data(value):
    return f"data: {json.dumps(value)}\n\n"


class MockApi(ThreadingHTTPServer):
    """Answers chat requests from `script` and summary requests with a summary that loses everything."""

    summary = SUMMARY
    aside = "Project work"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.requests = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def kind(self, path, body):
        raise NotImplementedError

    def encode(self, request, reply):
        """The response: a dict for JSON, or a list of server-sent events."""
        raise NotImplementedError

    def heal(self):
        """End the failure that heads the script."""
        assert isinstance(self.script.popleft(), Failure)

    def received(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def answer(self, path, body):
        request = Request(self.kind(path, body), path, body)
        self.requests.append(request)
        if request.kind == "chat":
            if self.script and isinstance(self.script[0], Failure):
                return self.script[0]
            reply = self.script.popleft() if self.script else Reply("Ready.")
            time.sleep(reply.after)
        elif request.kind == "summary":
            time.sleep(1.5)  # a real summary is never instant
            reply = Reply(self.summary)
        else:
            reply = Reply(self.aside)
        return self.encode(request, reply)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(self.path.partition("?")[0], body)
        status, headers = 200, {}
        if isinstance(answer, Failure):
            status, headers = answer.status, answer.headers
            answer = {"type": "error", "error": {"type": answer.error_type, "message": answer.message}}
        streamed = isinstance(answer, list)
        payload = ("".join(answer) if streamed else json.dumps(answer)).encode()
        with suppress(ConnectionError):  # the program was killed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)
