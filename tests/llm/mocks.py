"""Stand-ins for the hosted services, as a transport or as a server on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from rulec.grammar.schema import Column, Schema
from rulec.llm.anthropic_provider import AnthropicProvider
from rulec.llm.brief import Brief, Example, Profile
from rulec.llm.openai_provider import OpenAIProvider
from rulec.llm.provider import Provider

APIS = ("anthropic", "responses", "chat")
PATIENCE = 120
KEY = "sk-test-0123456789"
CLEAN = 'Class "no":\n- `Age` < 40\n\nClass "yes":\n- `Age` > 50 (strength 4)\n- `Glucose` > 125\n'
SCHEMA = Schema(
    columns=(
        Column(name="Age", kind="number", description="In years"),
        Column(name="Glucose", kind="number"),
        Column(name="Job", kind="category", categories=("clerk", "nurse", "astronaut")),
        Column(name="Passport", kind="number", excluded=True),
    )
)


def briefs(count=1, schema=SCHEMA, **fields):
    profiles = tuple(Profile(column) for column in schema.usable)
    examples = (Example((61.0, 187.0, "nurse"), "yes"),) if schema is SCHEMA else ()
    usual = {"task": "Diabetic?", "classes": ("no", "yes"), "profiles": profiles}
    return [Brief(**{**usual, "examples": examples, "seed": i, **fields}) for i in range(count)]


class Scripted(Provider):
    """Gives its replies in order, then the last one for ever."""

    cache_identity = "scripted"

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def complete(self, request):
        self.requests.append(request)
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]


@dataclass
class Says:
    text: str
    ending: str = "whole"

    def body(self, path):
        pick = ("whole", "cut", "refused").index(self.ending)
        if path.endswith("/messages"):
            thought = {"type": "thinking", "thinking": "- `Age` > 1", "signature": ""}
            return {
                "content": [thought, {"type": "text", "text": self.text}],
                "stop_reason": ("end_turn", "max_tokens", "refusal")[pick],
                "usage": {"input_tokens": 90, "cache_read_input_tokens": 10, "output_tokens": 50},
            }
        if path.endswith("/responses"):
            parts = [{"type": "output_text", "text": self.text}]
            parts += [{"type": "refusal", "refusal": "No."}] * (self.ending == "refused")
            return {
                "status": "incomplete" if self.ending == "cut" else "completed",
                "incomplete_details": (None, {"reason": "max_output_tokens"}, None)[pick],
                "output": [{"type": "reasoning"}, {"type": "message", "content": parts}],
                "usage": {"input_tokens": 100, "output_tokens": 50},
            }
        reason = ("stop", "length", "content_filter")[pick]
        return {
            "choices": [{"message": {"content": self.text}, "finish_reason": reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 50},
        }


def failure(status, message="Sorry.", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    body = {"error": {"message": message}}
    return httpx2.Response(status, json=body, headers=headers or {"retry-after-ms": "1"})


class Service:
    """Answers through the real SDK with no socket: each step once, then the last for ever."""

    def __init__(self, *steps):
        self.steps, self.requests = list(steps), []

    @property
    def bodies(self):
        return [json.loads(request.content) for request in self.requests]

    def client(self):
        return httpx2.Client(transport=httpx2.MockTransport(self.answer))

    def provider(self, api, **settings):
        if api == "chat":
            settings.setdefault("base_url", "http://localhost/v1")
        kind = AnthropicProvider if api == "anthropic" else OpenAIProvider
        return kind("some-model", http_client=self.client, **settings)

    def answer(self, request):
        self.requests.append(request)
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        if isinstance(step, Exception):
            raise step
        if isinstance(step, Says):
            return httpx2.Response(200, json=step.body(request.url.path))
        return httpx2.Response(step.status_code, headers=step.headers, content=step.content)


class Stalling:
    """Answers so many prompts, then holds the rest until it is released."""

    def __init__(self, reply, answers):
        self._reply, self._answers = reply, threading.Semaphore(answers)
        self._stalled, self._released = threading.Semaphore(0), threading.Event()
        self.release = self._released.set

    def reply(self, prompt):
        if not self._answers.acquire(blocking=False):
            self._stalled.release()
            self._released.wait()
        return self._reply(prompt)

    def wait_until_stalled(self, workers):
        """By then each worker has stored every reply that it got."""
        assert all(self._stalled.acquire(timeout=PATIENCE) for _ in range(workers))


def prompt_of(body):
    return body.get("input") or body["messages"][0]["content"]


@contextmanager
def loopback(reply, moved_to=None):
    """Yields the URL of a server that answers each prompt with `reply(prompt)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
            text = "" if moved_to else reply(prompt_of(asked))
            body = json.dumps(Says(text).body(self.path)).encode()
            with suppress(ConnectionError):  # The client may have been killed.
                self.send_response(307 if moved_to else 200)
                if moved_to:
                    self.send_header("location", moved_to + self.path)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
