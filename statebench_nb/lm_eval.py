"""To and from lm-evaluation-harness, whose back ends include vLLM and hosted APIs."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from .errors import InputError, NotFound, warn
from .output.files import write
from .questions.files import located
from .rows import REQUIRED, SCORED, Row, check_rows, describe, digest, optional
from .tokenizer import TokenizerLike, load_tokenizer


def export_task(
    rows: pd.DataFrame,
    name: str,
    folder: str | Path,
    joiner: str = "\n",
    tokenizer: TokenizerLike = None,
) -> Path:
    """Write `rows` as a task, for `lm_eval --include_path folder --tasks name`.

    Args:
        rows: A table of prompts and choices.
        name: The task's name.
        folder: Where to write.
        joiner: The text between prompt and choice.
        tokenizer: The model's, to check exactly whether lm-eval would lose the joiner.

    >>> sb.export_task(rows, "formats", "task", joiner=" ").name
    'formats.yaml'
    """
    rows = check_rows(rows)
    joiner, *others = set(optional(rows, "row_joiner", joiner))
    if others or any(optional(rows, "chat_turns")):
        raise InputError(
            "A task has one joiner and no chat. Export plain rows; "
            "lm-eval has --apply_chat_template."
        )
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"A task's name has letters, digits, - and _; not {name!r}.")
    _check_join(rows, joiner, None if tokenizer is None else load_tokenizer(tokenizer))
    folder = Path(folder).expanduser().resolve()
    # Parquet, because lm-eval's reader of JSON would turn an id or a choice into a date.
    data = folder / f"{name}.parquet"
    plain = rows.drop(columns=list(SCORED) if "logliks" in rows else [], errors="ignore")
    plain = plain.drop(
        columns="claims", errors="ignore"
    )  # numbers or names, which Parquet cannot mix
    content = plain.astype({"correct_choice_index": int}).to_parquet(index=False)
    task = {
        "task": name,
        "dataset_path": "parquet",
        "dataset_kwargs": {"data_files": {"test": glob.escape(str(data))}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "prefix",  # a column's name, so the text passes through no template
        "doc_to_choice": "choices",
        "doc_to_target": "correct_choice_index",
        "target_delimiter": joiner,
        "num_fewshot": 0,
        "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
    }
    config = yaml.safe_dump(task, sort_keys=False).encode()
    return write(folder, {data.name: content, f"{name}.yaml": config})[1]


def _check_join(rows: pd.DataFrame, joiner: str, tokenizer: Any) -> None:
    """lm-eval cuts a whole text after as many tokens as the prompt alone has."""
    if tokenizer is None:
        merged = rows.prefix.str.contains(r"[^\w\s]\s*$").sum() if joiner.startswith("\n") else 0
        how = "end in punctuation, which some tokenizers (Qwen, Llama 3) merge with the newline"
    else:
        merged = 0
        how = "end in a token that merges with what follows"
        for prefix, choices in zip(rows.prefix, rows.choices, strict=True):
            texts = [prefix.rstrip(), *(prefix + joiner + choice for choice in choices)]
            alone, *wholes = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
            merged += any(whole[: len(alone)] != alone for whole in wholes)
    if merged:
        check = ", or check with tokenizer=" if tokenizer is None else ""
        warn(
            f"{merged} of {len(rows)} prompts {how}. lm-eval then scores without the joiner, "
            f"and its numbers are not ours. Use joiner=' ' on both sides{check}."
        )


def load_samples(path: str | Path, model: str | None = None) -> pd.DataFrame:
    """Scores from lm-eval's `--log_samples`, with each task as a format.

    Args:
        path: One log, or a folder of them.
        model: What to call the model; by default what its results file says.

    >>> sb.load_samples("logs", "my model").logliks.tolist()
    [[-2.0, -1.0]]
    """
    path = Path(path).expanduser()
    logs = sorted(path.rglob("samples_*.jsonl")) if path.is_dir() else [path]
    if not logs or not logs[0].is_file():
        raise NotFound(f"There is no samples_*.jsonl at {path}. Run lm-eval with --log_samples.")
    seen: dict[tuple[str, str], Path] = {}
    tables = []
    for log in logs:
        task = re.sub(r"_\d{4}-\d\d-\d\dT.*", "", log.stem.removeprefix("samples_"))
        date = log.stem.rpartition("_")[2]
        name = model or _model_of(log.with_name(f"results_{date}.json"))
        if seen.setdefault((name, task), log) != log:
            raise InputError(
                f"Name one of these runs of {task} for {name}: {seen[name, task]}, {log}."
            )
        with located(log):
            if len(logs) > 1 and not _ranks_choices(log):
                warn(f"{task} does not score several choices after one prompt, and is left out.")
            else:
                tables.append(_read_log(log, task).assign(model=name))
    if not tables:
        raise InputError(f"{path} holds no task that scores several choices after one prompt.")
    scores = pd.concat(tables, ignore_index=True)
    tied = [describe(scores, at) for at, v in enumerate(scores.logliks) if v.count(max(v)) > 1]
    if tied:
        warn(
            "lm-eval gives a tie to the first choice, and we do not. "
            f"Tied: {', '.join(tied[:20])}{' and more' if tied[20:] else ''}."
        )
    return scores


def _ranks_choices(log: Path) -> bool:
    """Not a generative task, nor one like WinoGrande or LAMBADA."""
    with log.open(encoding="utf-8-sig") as file, suppress(ValueError, LookupError, TypeError):
        sample = json.loads(file.readline())
        prompts = [context for context, *_ in _requests(sample)]
        return not isinstance(sample["filtered_resps"][0], str) and prompts.count(prompts[0]) > 1
    return True


def _requests(sample: Row) -> list[Sequence[str]]:
    sent = sample["arguments"]  # a list of pairs in older logs
    return [tuple(pair.values()) for pair in sent.values()] if isinstance(sent, dict) else sent


def _model_of(results: Path) -> str:
    name = json.loads(results.read_bytes()).get("model_name") if results.is_file() else None
    if not name:
        raise InputError(f"No results file in {results.parent} names the model. Pass model=.")
    return str(name)


def _read_log(path: Path, task: str) -> pd.DataFrame:
    rows = []
    readings = []  # for each row, the ways to read its target
    copies = Counter[str]()
    filtered: dict[int, tuple[str, list[float]]] = {}
    reworded = 0
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            with _as_a_sample(number):
                sample = json.loads(line)
                row = _scored(sample)
                doc = sample["doc"]
                if _under_another_filter(sample, row["logliks"], filtered):
                    continue
                if set(REQUIRED) <= set(doc):  # a task from `export_task`
                    reworded += row["prefix"] != doc["prefix"]
                    row = doc | row | _own_choices(row, doc["choices"])
                    readings.append({"index": doc["correct_choice_index"]})
                else:
                    named = {"instance_id": _id_of(doc, copies), "formatter": task}
                    row = named | row | _other_choices(row) | {"doc_id": sample.get("doc_id")}
                    readings.append(_targets(sample, row))
            rows.append(row)
    if not rows:
        raise InputError("it holds no samples")
    if reworded:
        warn(
            f"lm-eval changed {reworded} prompts, as few-shot examples or a chat template would. "
            "`prefix` holds what it scored."
        )
    ways = [way for way in ("index", "text") if all(way in reading for reading in readings)]
    labels = {tuple(reading[way] for reading in readings) for way in ways}
    if len(labels) != 1:
        raise InputError(
            "its targets are not each one choice, or could be indices as well as texts"
        )
    return pd.DataFrame(rows).assign(correct_choice_index=labels.pop())


@contextmanager
def _as_a_sample(line: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"line {line} is not a multiple-choice sample ({type(error).__name__}: {error})"
        ) from None


def _under_another_filter(sample: Row, logliks: list[float], seen: dict) -> bool:
    """lm-eval logs a document once for each of its task's filters."""
    if "filter" not in sample or "doc_id" not in sample:
        return False
    first_filter, first_logliks = seen.setdefault(sample["doc_id"], (sample["filter"], logliks))
    if first_filter != sample["filter"] and first_logliks != logliks:
        raise InputError("its filters give one document different scores")
    return first_filter != sample["filter"]


def _id_of(doc: Row, copies: Counter[str]) -> str:
    """From its content, so that it is the same in every task. Copies are numbered."""
    name = digest(json.dumps(doc, sort_keys=True))[:16]
    copies[name] += 1
    return f"{name}-{copies[name]}" if copies[name] > 1 else name


def _scored(sample: Row) -> Row:
    pairs = _requests(sample)
    values = [float(response[0]) for response in sample["filtered_resps"]]
    if len(values) != len(pairs) and len(values) != 2 * len(pairs):
        raise InputError(f"{len(values)} scores for {len(pairs)} choices")
    texts = [text for context, text in pairs if context == pairs[0][0]]
    n = len(texts)
    if n < 2 or len(values) not in (n, 2 * n):
        raise InputError("it does not score several choices after one prompt")
    row = {"prefix": pairs[0][0], "choices": texts, "logliks": values[:n]}
    return row | ({"null_logliks": values[n:]} if values[n:] else {})


def _own_choices(row: Row, choices: Sequence[str]) -> Row:
    if not all(text.endswith(choice) for text, choice in zip(row["choices"], choices, strict=True)):
        raise InputError("the text that was scored is not the row's choice")
    return {"choices": choices, "joiner": row["choices"][0].removesuffix(choices[0])}


def _other_choices(row: Row) -> Row:
    """The delimiter is the white space that all open with. `acc_norm` leaves it out of a length."""
    joiner = min((text[: len(text) - len(text.lstrip())] for text in row["choices"]), key=len)
    choices = [text.removeprefix(joiner) for text in row["choices"]]
    return {
        "choices": choices,
        "joiner": joiner,
        "row_joiner": joiner,
        # A second space is the choice's own, as in COPA, and counts.
        "choice_chars": [
            len(choice) + max(0, len(joiner) - 1) * (set(joiner) == {" "}) for choice in choices
        ],
    }


def _targets(sample: Row, row: Row) -> dict[str, int]:
    """The log spells a target as text, be it an index or a choice. Its own `acc` tells which."""
    target = str(sample["target"])
    texts = [choice.strip() for choice in row["choices"]]
    readings = {}
    if target.isdecimal() and int(target) < len(texts):
        readings["index"] = int(target)
    if target.strip() in texts:
        readings["text"] = texts.index(target.strip())
    if "acc" not in sample:
        return readings
    best = int(np.argmax(row["logliks"]))
    return {way: at for way, at in readings.items() if sample["acc"] == (at == best)}
