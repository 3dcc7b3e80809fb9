"""Servers on loopback: a real llama-server, and a stand-in for those that echo."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
import requests
import tiny
from stand_in import serving
from transformers import AutoTokenizer

import statebench_nb as sb
from statebench_nb.scoring.servers import http

ROWS, KEY = tiny.rows(30, 9, 20), "sk-secret-123"


@contextmanager
def llama_server(*options):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["llama-server", "--host", "127.0.0.1", "--port", str(port), "-np", "1"]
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
            server.terminate()


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
@pytest.mark.slow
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
            "-m", gguf_file.write(tmp_path / "m.gguf", model, tokenizer), "-c", "256", "-t", "1"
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


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("STATEBENCH_API_KEY", KEY)
    monkeypatch.setattr(http, "_RETRIES", 1)
    with serving() as server:
        yield server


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
    assert KEY not in str(error.value) and len(server.calls) <= 3


@pytest.mark.parametrize(
    ("fault", "message"), [(503, "run again to resume"), ("swap", "has changed")]
)
def test_a_server_that_dies_or_changes_costs_the_rows_in_flight(server, tmp_path, fault, message):
    server.faults = dict.fromkeys(range(15, 99), fault)  # after the probes and one row
    with pytest.raises((ConnectionError, ValueError), match=message):
        sb.score(ROWS, sb.Server(server.url, concurrency=1))
    assert len(list(tmp_path.rglob("*.parquet"))) == 1


CHAT = sb.ask(ROWS, chat=True)
THINKING = (  # it thinks unless told not to, and a finished turn has its reasoning first
    "{% for m in messages %}[{{ m.role }}]"
    "{% if m.role == 'assistant' %}<think></think>{% endif %}{{ m.content }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]"
    "{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}"
    "{% endif %}"
)


def stored(tmp_path):
    return len(list(tmp_path.glob("store/**/*.parquet")))


def test_a_model_that_is_swapped_for_a_near_one(server, tmp_path, monkeypatch):
    near, keep = tiny.model(), sb.scoring.job.Job.keep
    near.lm_head.weight.data *= 1.01
    monkeypatch.setattr(
        "statebench_nb.scoring.job.Job.keep", lambda *a: setattr(server, "model", near) or keep(*a)
    )
    with pytest.raises(ValueError, match="has changed"):
        sb.score(ROWS, sb.Server(server.url, concurrency=1))
    assert stored(tmp_path) == 1


def test_a_thinking_model_is_told_by_its_reasoning(server, tmp_path):
    server.faults["always"] = "no echo"
    for thought in ("old", "new"):
        server.message = lambda _, t=thought: {"content": "", "reasoning": f"{t} " * 20}
        assert sb.answer(CHAT, server.url).generated[0].startswith(f"<think>{thought}")
    assert stored(tmp_path) == 6


def test_a_server_that_cannot_be_told_from_another_is_not_stored(server, tmp_path, caplog):
    server.faults["always"] = "no echo"
    assert len(sb.answer(CHAT, server.url)) == 3 and not stored(tmp_path)
    assert "cannot be told from its successor" in caplog.text


def test_another_chat_template_is_a_miss(server):
    for said in "AB":
        server.message = lambda _, s=said: {"content": s}
        assert set(sb.answer(CHAT, server.url).generated) == {said}


def test_a_prompt_that_is_cut_without_a_word(server, tmp_path):
    server.window = 100
    with pytest.raises(ValueError, match="reads only 100 tokens of a longer prompt"):
        sb.answer(sb.ask(tiny.rows(300), chat=True), server.url)
    assert not stored(tmp_path)


def test_rows_that_are_too_long_for_vllm_are_known_before(server):
    server.listed = {"id": "tiny", "max_model_len": 40}
    with pytest.warns(UserWarning, match="Dropped 1 of 3"):
        assert len(sb.score(ROWS, server.url, skip_too_long=True)) == 2


def test_what_newer_hosted_models_refuse(server, tmp_path):
    server.listed, server.faults["always"] = None, "no echo"
    server.refuses = {"max_tokens": "Use max_completion_tokens", "temperature": "No temperature"}
    with pytest.warns(UserWarning, match="sampled, not greedy"):
        assert len(sb.answer(CHAT, sb.Server(server.url, "tiny"))) == 3
    assert "max_completion_tokens" in server.calls[-1] and not stored(tmp_path)


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server")
@pytest.mark.slow
def test_the_switches_of_a_real_llama_server(tmp_path):
    import gguf_file

    tokenizer, found = AutoTokenizer.from_pretrained(sb.MODELS[0]), []
    model = tiny.model(vocab_size=len(tokenizer), initializer_range=0.02, tie_word_embeddings=True)
    (tmp_path / "models").mkdir()
    path = gguf_file.write(tmp_path / "models/m.gguf", model, tokenizer)
    dated = "{% if not date_string is defined %}{% set date_string = strftime_now('%d %b %Y') %}"
    dated += "{% endif %}{{ date_string }}" + tiny.CHAT
    for template, options in [
        (dated, ["-m", path, "--repeat-penalty", "5"]),
        (THINKING, ["--models-dir", path.parent]),
    ]:
        (tmp_path / "t.jinja").write_text(template)
        tokenizer.chat_template = template
        options += ["--chat-template-file", tmp_path / "t.jinja", "-c", "256", "-t", "1"]
        with llama_server(*options) as url:
            served, local = (sb.score(CHAT[:1], m).logliks[0] for m in (url, (model, tokenizer)))
            np.testing.assert_allclose(served, local, atol=0.02, rtol=0)
            found += [
                sb.answer(ROWS[:1], m, max_new_tokens=6).generated[0]
                for m in (url, (model, tokenizer))
            ]
    assert len(set(found)) == 1


def test_a_key_is_not_shown_in_any_spelling(server, monkeypatch):
    monkeypatch.setenv("STATEBENCH_API_KEY", 'secret"half')  # JSON repeats it with a backslash
    server.faults["always"] = 400
    with pytest.raises(ValueError, match="400") as error:
        sb.score(ROWS, server.url)
    assert "secret" not in str(error.value)


def test_a_first_reply_that_differs_from_the_cached_ones(server, tmp_path):
    server.model, server.faults[3] = tiny.model(seed=2), "swap"  # after one text and its prompt
    sb.score(ROWS, server.url)
    assert stored(tmp_path) == len(ROWS)
