"""Servers on loopback: a real llama-server, and a stand-in for those that echo."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import requests
import tiny
import torch
from transformers import AutoTokenizer

import statebench_nb as sb
from statebench_nb.extras.servers import http

ROWS, KEY = tiny.rows(30, 9, 20), "sk-secret-123"


@contextmanager
def llama_server(path, *options):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["llama-server", "-m", path, "--host", "127.0.0.1", "--port", str(port), "-np", "1"]
    command += ["-fa", "off", "-ctk", "f32", "-ctv", "f32", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(requests.ConnectionError):
                    if server.poll() or requests.get(f"http://127.0.0.1:{port}/health").ok:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
def test_a_real_llama_server(tmp_path):
    import gguf_file

    tokenizer, revisions = AutoTokenizer.from_pretrained(sb.MODELS[0]), set()
    tokenizer.chat_template = (
        "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:\n"
    )
    rows = pd.concat([ROWS[:2], sb.ask(ROWS[:1], chat=True)])
    for seed in (0, 1):
        model = tiny.model(seed=seed, vocab_size=len(tokenizer), initializer_range=0.1)
        with llama_server(
            gguf_file.write(tmp_path / "m.gguf", model, tokenizer), "-c", "256", "-t", "1"
        ) as url:
            served, local = sb.score(rows, sb.Server(url)), sb.score(rows, (model, tokenizer))
            np.testing.assert_allclose(list(served.logliks), list(local.logliks), atol=0.02, rtol=0)
            revisions |= set(served.revision)
            if seed:
                both = pd.concat([served, local])
                assert list(sb.flips(both, *both.model.unique(), on="model").n) == [2, 1]
                texts = [
                    sb.answer(ROWS[:1], m, max_new_tokens=4).generated[0]
                    for m in (url, (model, tokenizer))
                ]
                assert texts[0] == texts[1]
                with pytest.raises(ValueError, match="reads at most 255 tokens"):
                    sb.score(tiny.rows(900), url)
    assert len(revisions) == 2  # the same file name and shape, and other weights


class StandIn(BaseHTTPRequestHandler):
    """The OpenAI-compatible routes over a tiny model, with the faults that real servers have."""

    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        self.reply(*((200, {"data": [{"id": "tiny"}]}) if self.path == "/v1/models" else (404, {})))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.calls.append(time.monotonic())
        if fault := server.faults.get(len(server.calls), server.faults.get("always")):
            if fault == "swap":
                server.model = tiny.model(seed=1)
            elif isinstance(fault, int):
                return self.reply(fault, {"error": f"bad {self.headers['Authorization']}"})
        if "chat" in self.path:
            return self.reply(
                200, {"choices": [{"message": {"content": "B"}, "finish_reason": "stop"}]}
            )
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


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("STATEBENCH_API_KEY", KEY)
    monkeypatch.setattr(http, "_RETRIES", 1)
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.model, server.faults, server.calls, server.keys = tiny.model(), {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_echo_agrees_and_another_model_is_a_miss(server, tmp_path):
    for seed in (0, 1):
        server.model = tiny.model(seed=seed)
        scores = sb.score(ROWS, sb.Server(server.url + "/v1"))
        np.testing.assert_allclose(
            list(scores.logliks), tiny.reference(server.model, ROWS), atol=1e-3
        )
    assert set(server.keys) == {f"Bearer {KEY}"} and KEY not in scores.to_csv()
    assert not any(
        KEY in str(pd.read_parquet(p).values) + str(p) for p in tmp_path.rglob("*.parquet")
    )


@pytest.mark.parametrize("fault", ["no echo", "zeros", "cut"])
def test_a_server_that_cannot_score_is_refused_and_can_still_answer(server, fault):
    server.faults["always"] = fault
    with pytest.raises(ValueError, match="cannot score given text.*use `answer`"):
        sb.score(ROWS, server.url)
    answers = sb.answer(sb.ask(ROWS, chat=True, lettered=True), server.url)
    assert list(sb.grade(answers, "generated").correct) == [False, True, False]


def test_retry_after_is_honoured(server, monkeypatch):
    slept = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", slept.append)
    server.faults[3] = 429
    assert len(sb.score(ROWS[:1], server.url)) == 1 and slept == [1]


@pytest.mark.parametrize("status", [401, 400, 307])
def test_the_key_is_in_no_message_and_follows_no_redirect(server, status):
    server.faults["always"] = status
    with pytest.raises(ValueError, match=str(status)) as error:
        sb.score(ROWS, server.url)
    assert KEY not in str(error.value) and len(server.calls) <= 2


@pytest.mark.parametrize(
    ("fault", "message"), [(503, "run again to resume"), ("swap", "has changed")]
)
def test_a_server_that_dies_or_changes_costs_the_rows_in_flight(server, tmp_path, fault, message):
    server.faults = dict.fromkeys(range(13, 99), fault)  # after the probes and one row
    with pytest.raises((ConnectionError, ValueError), match=message):
        sb.score(ROWS, sb.Server(server.url, concurrency=1))
    assert len(list(tmp_path.rglob("*.parquet"))) == 1
