"""OpenAI's Chat Completions and Responses on a loopback port, following a script."""

import json
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from uuid import uuid4

from bethink.adapters.openai_items import listed, translate
from bethink.adapters.scripted.script import Line, Reply, Request, Scripted
from bethink.adapters.transcripts import substantial
from bethink.turns.messages import Message

Json = dict[str, Any]


class ScriptedEndpoint(Scripted[Request]):
    """See `Scripted`. It keeps conversations as the vendor does, so a request has all that the model would read.

    It serves until it is closed, or the process ends. An exception in the script is answered with status 400.

    Attributes:
        url: For a client's `base_url`.
        bodies: The requests as they were sent.
    """

    def __init__(self, *replies: Reply | Callable[[Request], Reply]) -> None:
        super().__init__(*replies)
        self.bodies: list[Json] = []
        self._held: dict[str, list[Json]] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self._serve))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _serve(self, body: Json) -> Json | list[Json]:
        self.bodies.append(body)
        named = body.get("conversation")
        conversation = str(named["id"] if isinstance(named, dict) else named or "")
        earlier = self._held.get(conversation or body.get("previous_response_id") or "", [])
        items = [*earlier, *listed(body.get("messages") or body.get("input"))]
        system = [str(item["content"]) for item in items if item.get("role") in ("system", "developer")]
        instructions = "\n".join(filter(None, [body.get("instructions"), *system]))
        tools = tuple(tool.get("function", tool).get("name") for tool in body.get("tools") or ())
        line = self.answer(Request(instructions, tuple(substantial(translate(items))), tools))
        if "messages" in body:
            return list(_chunks(line)) if body.get("stream") else _completion(line, "message", _message(line))
        response = _response(line) | ({"conversation": {"id": conversation}} if conversation else {})
        self._held[conversation or str(response["id"])] = [*items, *response["output"]]
        return list(_events(line, response)) if body.get("stream") else response


def _handler(serve: Callable[[Json], Json | list[Json]]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            try:
                status, reply = 200, serve(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            except Exception as error:  # noqa: BLE001  # the client is told
                status, reply = 400, {"error": {"message": repr(error)}}
            streams = isinstance(reply, list)
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in reply) if streams else json.dumps(reply)
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, format: str, *arguments: Any) -> None:
            """Stays quiet."""

    return Handler


def _message(line: Line) -> Json:
    return Message("assistant", line.text, tool_calls=tuple(line.calls)).to_dict()


def _completion(line: Line | None, part: str, content: Json) -> Json:
    """Or a chunk of one. With the `line`, it is the end."""
    ending = line and ("length" if line.is_cut_off else "tool_calls" if line.calls else "stop")
    kind = "chat.completion.chunk" if part == "delta" else "chat.completion"
    choice = {"index": 0, part: content, "finish_reason": ending}
    return {"id": "chatcmpl-1", "object": kind, "created": 0, "model": "scripted", "choices": [choice]}


def _chunks(line: Line) -> Iterator[Json]:
    """The arguments of calls come last, each known only by its index."""
    calls = list(enumerate(line.calls))
    named = [{"index": at, "id": call.id, "type": "function", "function": {"name": call.name}} for at, call in calls]
    argued = [{"index": at, "function": {"arguments": call.arguments}} for at, call in calls]
    words = [{"content": word} for word in line.words]
    for delta in ({"role": "assistant"}, *words, *({"tool_calls": [piece]} for piece in (*named, *argued))):
        yield _completion(None, "delta", delta)  # type: ignore[arg-type]
    yield _completion(line, "delta", {})


def _response(line: Line) -> Json:
    id, status = uuid4().hex, "incomplete" if line.is_cut_off else "completed"
    content = [{"type": "output_text", "text": line.text, "annotations": []}]
    said = {"type": "message", "id": f"msg_{id}", "role": "assistant", "status": status, "content": content}
    calls = [
        {
            "type": "function_call",
            "id": f"fc_{id}{at}",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }
        for at, call in enumerate(line.calls)
    ]
    output = [*[said] * bool(line.text), *calls]
    return {
        "id": f"resp_{id}",
        "object": "response",
        "created_at": 0,
        "model": "scripted",
        "status": status,
        "output": output,
    }


def _events(line: Line, response: Json) -> Iterator[Json]:
    events: list[Json] = [{"type": "created", "response": response | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "content_index": 0, "item_id": item["id"]}
        events.append({"type": "output_item.added", "item": item | {"content": [], "arguments": ""}, **place})
        if item["type"] == "message":
            events.append({"type": "content_part.added", "part": item["content"][0] | {"text": ""}, **place})
            events += [{"type": "output_text.delta", "delta": word, "logprobs": [], **place} for word in line.words]
        else:
            events.append({"type": "function_call_arguments.delta", "delta": item["arguments"], **place})
        events.append({"type": "output_item.done", "item": item, **place})
    for number, event in enumerate([*events, {"type": response["status"], "response": response}]):
        yield event | {"type": f"response.{event['type']}", "sequence_number": number}
