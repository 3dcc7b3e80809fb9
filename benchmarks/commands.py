"""Time a whole command, in a process of its own."""

import subprocess
import sys
import time
from pathlib import Path


def timed(*arguments: object) -> tuple[float, str]:
    """The seconds that Python takes with these arguments, and what it prints."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def timed_lm_eval(model: str, tasks: list[str], folder: str | Path, *more: object) -> float:
    options = ["--model_args", f"pretrained={model},dtype=float32", "--device", "cpu", *more]
    return timed("-m", "lm_eval", *options, "--include_path", folder, "--tasks", ",".join(tasks))[0]
