"""To and from lm-evaluation-harness, whose back ends include vLLM and hosted APIs."""

import glob
import json
import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from ..rows import REQUIRED, check_rows

_SCORED = ["model", "revision", "dtype", "joiner", "scoring_path", "prompt_tokens", "choice_tokens"]
_SCORED += ["logliks", "null_logliks", "token_logliks"]


def export_task(rows: pd.DataFrame, name: str, folder: str | Path, joiner: str = "\n") -> Path:
    """Write `rows` as the task `name`, for `lm_eval --include_path folder --tasks name`."""
    check_rows(rows)
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(f"A task's name has letters, digits, - and _; not {name!r}.")
    folder = Path(folder).expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    # Parquet, because lm-eval's reader of JSON would turn an id or a choice into a date.
    data, config = folder / f"{name}.parquet", folder / f"{name}.yaml"
    plain = rows.drop(columns=_SCORED, errors="ignore").astype({"correct_choice_index": int})
    plain.to_parquet(data, index=False)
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
    config.write_text(yaml.safe_dump(task, sort_keys=False), "utf-8")
    return config


def load_samples(path: str | Path, model: str) -> pd.DataFrame:
    """Scores from lm-eval's `--log_samples` file, or a folder with one. Logs name no model."""
    path = Path(path).expanduser()
    if path.is_dir():
        found = sorted(path.rglob("samples_*.jsonl"))
        if len(found) != 1:
            names = ", ".join(map(str, found)) or "none; run lm-eval with --log_samples"
            raise ValueError(f"Name one samples_*.jsonl file. In {path}: {names}.")
        [path] = found
    rows, reworded = [], 0
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    row, context = _row(json.loads(line))
                except (ValueError, LookupError, TypeError, AttributeError) as error:
                    raise ValueError(
                        f"{path}, line {number}: not a logged sample of a task from export_task "
                        f"({type(error).__name__}: {error})."
                    ) from None
                reworded += context != row["prefix"]
                rows.append(row | {"prefix": context, "model": model})
    if not rows:
        raise ValueError(f"{path} holds no samples.")
    if reworded:
        warnings.warn(
            f"lm-eval changed {reworded} prompts, as few-shot examples or a chat template would. "
            "`prefix` holds what it scored.",
            stacklevel=2,
        )
    return pd.DataFrame(rows)


def _row(sample: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """A sample's row with its scores, and the prompt that lm-eval sent."""
    row = sample["doc"] | {column: sample["doc"][column] for column in REQUIRED}
    values, n = [float(response[0]) for response in sample["filtered_resps"]], len(row["choices"])
    if len(values) not in (n, 2 * n):
        raise ValueError(f"{len(values)} scores for {n} choices")
    sent = sample["arguments"]  # a list of pairs in older logs
    context, answer = sent["gen_args_0"].values() if isinstance(sent, dict) else sent[0]
    if not answer.endswith(row["choices"][0]):
        raise ValueError("the text that was scored is not the row's choice")
    row |= {"joiner": answer.removesuffix(row["choices"][0]), "logliks": values[:n]}
    return row | ({"null_logliks": values[n:]} if values[n:] else {}), context
