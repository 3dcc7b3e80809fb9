"""Time a whole command, in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path


def timed(*arguments: object) -> tuple[float, str]:
    """The seconds that Python takes with these arguments, and what it prints."""
    command = [sys.executable, *map(str, arguments)]
    quiet = os.environ | {"HF_UPDATE_DOWNLOAD_COUNTS": "0"}  # or `datasets` waits for a counter
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=quiet)
    return time.perf_counter() - start, done.stdout


def timed_lm_eval(model: str, tasks: list[str], folder: str | Path, *more: object) -> float:
    options = ["--model_args", f"pretrained={model},dtype=float32", "--device", "cpu", *more]
    return timed("-m", "lm_eval", *options, "--include_path", folder, "--tasks", ",".join(tasks))[0]
