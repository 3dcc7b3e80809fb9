"""Time our scorer beside lm-evaluation-harness on the same twelve rows. Use an idle machine."""

import argparse
import multiprocessing
import platform
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import torch
from statebench_nb.scoring.loading import pick_device
from statebench_nb.scoring.paths import token_tree
from transformers import AutoModelForCausalLM, AutoTokenizer

import statebench_nb as sb
from statebench_nb.scoring import cpu
from statebench_nb.scoring.tokens import encode


class Run(NamedTuple):
    seconds: float
    logliks: np.ndarray
    gigabytes: float  # peak resident memory of the process, or of the GPU


def twelve_rows() -> pd.DataFrame:
    """Four problems, evenly spaced from the sample's shortest to its longest, in three formats."""
    rows = sb.sample(sb.load_pool())
    ids = rows.groupby("instance_id").token_length.sum().sort_values(kind="stable").index
    chosen = rows[rows.instance_id.isin(ids[np.linspace(0, len(ids) - 1, 4).astype(int)])]
    return chosen.sort_values("token_length", ignore_index=True)


def ours(rows: pd.DataFrame, name: str, device: str) -> Run:
    """From a loaded model. Its fingerprint, the check of the fast path and storing all count."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    tokenizer = AutoTokenizer.from_pretrained(name)
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        scores = sb.score(rows, model, tokenizer=tokenizer, store=empty)
        return Run(time.perf_counter() - start, np.concatenate(scores.logliks), peak_memory())


def without_onednn(rows: pd.DataFrame, name: str, device: str) -> Run:
    with mock.patch.object(cpu, "onednn_is_faster", return_value=False):
        return ours(rows, name, device)


def theirs(rows: pd.DataFrame, name: str, device: str, dtype: str, batch_size: int) -> Run:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(name, dtype=dtype, batch_size=batch_size, device=device)
    texts = [(row.prefix, "\n" + choice) for row in rows.itertuples() for choice in row.choices]
    requests = [Instance("loglikelihood", {}, pair, i) for i, pair in enumerate(texts)]
    start = time.perf_counter()
    results = model.loglikelihood(requests, disable_tqdm=True)
    return Run(time.perf_counter() - start, np.array([r[0] for r in results]), peak_memory())


def peak_memory() -> float:
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def alone(contender: Any, *args: Any) -> Run:
    """In a process of its own, so that peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        run = process.submit(contender, *args).result()
    print(
        f"  {contender.__name__}, {len(args[0])} rows, {args[3:]}: {run.seconds:.1f} s", flush=True
    )
    return run


def at_best_batch(rows: pd.DataFrame, *settings: str, sizes: list[int]) -> tuple[int, Run]:
    """Batching gains most on short rows. A size that wins there is run on all, beside the first."""
    contenders = {sizes[0]}
    if len(sizes) > 1:
        contenders.add(min(sizes, key=lambda n: alone(theirs, rows[:4], *settings, n).seconds))
    runs = [(size, alone(theirs, rows, *settings, size)) for size in contenders]
    return min(runs, key=lambda run: run[1].seconds)


def operations(rows: pd.DataFrame, name: str) -> float:
    """Floating-point operations in the products that our path needs, for a Llama-like model."""
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
    )
    layers, width = model.config.num_hidden_layers, model.config.hidden_size
    weights, total = model.base_model.num_parameters(exclude_embeddings=True), 0.0
    for row in rows.itertuples():
        encoded = encode(tokenizer, row.prefix, "\n", row.choices)
        prompt, nodes = len(encoded.context) - 1, len(token_tree(encoded)[0])
        total += (2 * weights * prompt + 2 * layers * width * prompt**2) * (layers - 1) / layers
        total += nodes * (2 * weights + 4 * layers * width * prompt)
        total += nodes * 2 * width * model.config.vocab_size
    return total


def matrix_peak() -> float:
    """Operations per second of the processor's faster float32 kernel, on large matrices."""
    x = torch.randn(2048, 2048)
    kernels = [torch.nn.functional.linear] + [cpu.onednn_linear] * cpu.onednn_is_faster()
    best = min(min(timeit.repeat(lambda k=k: k(x, x), number=1, repeat=15)) for k in kernels)
    return 2 * 2048**3 / best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=sb.MODELS[0])
    parser.add_argument("--device")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 5, 20])
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bfloat16"], help="lm-eval's")
    parser.add_argument("--rows", type=int, default=12, help="only this many of the shortest")
    args = parser.parse_args()
    rows, device = twelve_rows()[: args.rows], str(pick_device(args.device))
    libraries = (f"{name} {version(name)}" for name in ("torch", "transformers", "lm-eval"))
    print(platform.machine(), device, f"{torch.get_num_threads()} threads", *libraries, sep=", ")

    our_run = alone(ours, rows, args.model, device)
    runs = {"statebench_nb, float32": our_run}
    if device == "cpu":
        rate, peak = operations(rows, args.model) / our_run.seconds, matrix_peak()
        print(f"We reach {rate / 1e9:.0f} of a peak {peak / 1e9:.0f} GFLOP/s: {rate / peak:.0%}.")
        if cpu.onednn_is_faster():
            runs["statebench_nb, without oneDNN"] = alone(without_onednn, rows, args.model, device)
    for dtype in args.dtypes:
        size, run = at_best_batch(rows, args.model, device, dtype, sizes=args.batch_sizes)
        runs[f"lm-eval, {dtype}, batch size {size}"] = run
        if dtype == "float32" and not np.allclose(run.logliks, our_run.logliks, 0, 2e-3):
            sys.exit(f"The scores differ by up to {abs(run.logliks - our_run.logliks).max():.4f}.")
    for label, run in runs.items():
        print(
            f"{label:34}{run.seconds:7.1f} s {run.seconds / our_run.seconds:5.1f} times ours "
            f"{run.gigabytes:5.2f} GB, scores within {abs(run.logliks - our_run.logliks).max():.2g}"
        )


if __name__ == "__main__":
    main()
