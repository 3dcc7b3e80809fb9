"""A stand-in for an inference server, on a loopback port."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tiny
import torch


class StandIn(BaseHTTPRequestHandler):
    """The OpenAI-compatible routes over a tiny model, with the faults that real servers have."""

    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        if self.path != "/v1/models":
            return self.reply(404, {})
        self.reply(200 if self.server.listed else 403, {"data": [self.server.listed]})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.calls.append(body)
        for key in server.refuses.keys() & body.keys():
            return self.reply(400, {"error": server.refuses[key]})
        if self.path == "/tokenize":
            return self.reply(200, {"count": len(body["prompt"])})
        if fault := server.faults.get(len(server.calls), server.faults.get("always")):
            if fault == "swap":
                server.model = tiny.model(seed=1)
            elif isinstance(fault, int):
                return self.reply(fault, {"error": f"bad {self.headers['Authorization']}"})
        if "chat" in self.path:
            read = min(server.window, sum(len(turn["content"]) for turn in body["messages"]))
            choice = {"message": server.message(body["messages"]), "finish_reason": "stop"}
            return self.reply(200, {"choices": [choice], "usage": {"prompt_tokens": read}})
        text = body["prompt"][-5:] if fault == "cut" else body["prompt"]
        with torch.no_grad():
            logits = server.model(torch.tensor([tiny.ids(text)])).logits[0].log_softmax(-1)
        values = [
            None,
            *(
                0 if fault == "zeros" else logits[i, t].item()
                for i, t in enumerate(tiny.ids(text)[1:])
            ),
            -1,
        ]
        start = -1 if fault == "no echo" else 0
        logprobs = {"tokens": [*text, "!"][start:], "token_logprobs": values[start:]}
        usage = {"prompt_tokens": len(text), "completion_tokens": 1}
        self.reply(
            200, {"choices": [{"text": (text + "!")[start:], "logprobs": logprobs}], "usage": usage}
        )

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Retry-After", "1" if status == 429 else "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.model, server.faults, server.calls, server.keys = tiny.model(), {}, [], []
        server.listed, server.window, server.refuses = {"id": "tiny"}, 10**6, {}
        server.message = lambda turns: {"content": "B"}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
