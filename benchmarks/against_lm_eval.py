"""Time our scorer beside lm-evaluation-harness and the processor's peak. Use an idle machine."""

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
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from operations import operations
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import statebench_nb as sb
from statebench_nb.rows import optional
from statebench_nb.scoring.local import cpu
from statebench_nb.scoring.local.devices import pick_device
from statebench_nb.scoring.tokens import encode

OTHERS = ["EleutherAI/pythia-160m", "openai-community/gpt2"]
TEMPLATES = {
    "harness": "$question\n$choices\nAnswer:",
    "fields": "Question: $question\n$choices\nAnswer:",
    "cloze": "Question: $question\nAnswer:",
    "short": "Q: $question\nA:",
}
MAX_LOGITS = 4e9  # bytes: lm-eval makes logits at every position of every row in a batch


class Run(NamedTuple):
    seconds: float
    logliks: np.ndarray
    gigabytes: float  # peak resident memory of the process, or of the GPU
    share: float = np.nan  # of the peak, which is measured just before and after


def twelve_rows() -> pd.DataFrame:
    """Four problems, evenly spaced from the sample's shortest to its longest, in three formats."""
    rows = sb.sample(sb.load_pool())
    ids = rows.groupby("instance_id").token_length.sum().sort_values(kind="stable").index
    chosen = rows[rows.instance_id.isin(ids[np.linspace(0, len(ids) - 1, 4).astype(int)])]
    return chosen.sort_values("token_length", ignore_index=True)


def encoded(rows: pd.DataFrame, name: str) -> list[Any]:
    tokenizer, joiners = AutoTokenizer.from_pretrained(name), optional(rows, "row_joiner", "\n")
    return [
        encode(tokenizer, *text) for text in zip(rows.prefix, joiners, rows.choices, strict=True)
    ]


def ours(rows: pd.DataFrame, name: str, device: str) -> Run:
    """From a loaded model. Its fingerprint, the check of the fast path and storing all count."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    tokenizer, peak = AutoTokenizer.from_pretrained(name), matrix_peak()
    sum(weight.sum() for weight in model.parameters())  # or the first pass would read the disk
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        scores = sb.score(rows, model, tokenizer=tokenizer, store=empty)
        seconds, memory = time.perf_counter() - start, peak_memory()
    work = 2 * sum(operations(model, row) for row in encoded(rows, name))
    peak = max(peak, matrix_peak()) if device == "cpu" else np.nan
    print(f"  {set(scores.scoring_path)}, {work / seconds / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s")
    return Run(seconds, np.concatenate(scores.logliks), memory, work / seconds / peak)


def theirs(rows: pd.DataFrame, name: str, device: str, dtype: str, batch_size: int) -> Run:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model, joiners = (
        HFLM(name, dtype=dtype, batch_size=batch_size, device=device),
        optional(rows, "row_joiner", "\n"),
    )
    sum(weight.sum() for weight in model.model.parameters())
    texts = [
        (p, j + c)
        for p, j, own in zip(rows.prefix, joiners, rows.choices, strict=True)
        for c in own
    ]
    requests = [Instance("loglikelihood", {}, pair, i) for i, pair in enumerate(texts)]
    start = time.perf_counter()
    results = model.loglikelihood(requests, disable_tqdm=True)
    return Run(time.perf_counter() - start, np.array([r[0] for r in results]), peak_memory())


def peak_memory() -> float:
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def matrix_peak() -> float:
    """Operations per second of the processor's faster float32 kernel, on large matrices."""
    x = torch.randn(2048, 2048)
    kernels = [torch.nn.functional.linear] + [cpu.onednn_linear] * cpu.onednn_is_faster()
    best = min(min(timeit.repeat(lambda k=k: k(x, x), number=1, repeat=5)) for k in kernels)
    return 2 * 2048**3 / best


def alone(contender: Any, *args: Any) -> Run:
    """In a process of its own, so that peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        run = process.submit(contender, *args).result()
    print(
        f"  {contender.__name__}, {len(args[0])} rows, {args[1:]}: {run.seconds:.1f} s", flush=True
    )
    return run


def trial(rows: pd.DataFrame, name: str, device: str, dtype: str, sizes: list[int]) -> Run:
    """Each batch size on a few rows. The run of the fastest, with that size in place of a share."""
    runs = {size: theirs(rows, name, device, dtype, size) for size in sizes}
    print("  batch sizes:", {size: round(run.seconds, 1) for size, run in runs.items()})
    size = min(runs, key=lambda size: runs[size].seconds)
    return runs[size]._replace(share=size)


def beside_lm_eval(label: str, rows: pd.DataFrame, args: Any, device: str) -> list[dict[str, Any]]:
    our_run, lines = alone(ours, rows, args.model, device), []
    longest = max(row.length for row in encoded(rows, args.model))
    logits = 2 * 4 * longest * AutoConfig.from_pretrained(args.model).vocab_size
    sizes = [size for size in args.batch_sizes if size == 1 or size * logits < MAX_LOGITS] or [1]
    few = rows[1:6:2] if len(rows) <= 12 else rows[:: len(rows) // (4 if longest > 500 else 16)]
    for dtype in args.dtypes:
        size = (
            int(alone(trial, few, args.model, device, dtype, sizes).share)
            if sizes[1:]
            else sizes[0]
        )
        run = alone(theirs, rows, args.model, device, dtype, size)
        lines.append(
            line(label, our_run)
            | {"lm-eval": f"{run.seconds:.0f} s, {run.gigabytes:.1f} GB, {dtype}, batch {size}"}
            | {"times ours": f"{run.seconds / our_run.seconds:.1f}"}
            | {"differ by": f"{abs(run.logliks - our_run.logliks).max():.4f}"}
        )
    return lines


def line(label: str, run: Run) -> dict[str, Any]:
    return {
        "rows": label,
        "ours": f"{run.seconds:.0f} s, {run.gigabytes:.2f} GB",
        "of peak": f"{run.share:.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=sb.MODELS[0])
    parser.add_argument("--others", nargs="*", default=OTHERS, help="models for the share of peak")
    parser.add_argument("--device")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--dtypes", nargs="+", default=["float32"], help="lm-eval's")
    parser.add_argument("--rows", type=int, default=12, help="only this many of the shortest")
    example = Path(__file__).parents[1] / "notebooks/example-questions.csv"
    parser.add_argument("--questions", nargs="+", default=[example], help="multiple-choice files")
    parser.add_argument("--every", type=int, default=1, help="one question in this many, for shots")
    args = parser.parse_args()
    rows, device = twelve_rows()[: args.rows], str(pick_device(args.device))
    libraries = (f"{name} {version(name)}" for name in ("torch", "transformers", "lm-eval"))
    print(platform.machine(), device, f"{torch.get_num_threads()} threads", *libraries, sep=", ")

    lines = beside_lm_eval(f"{len(rows)} StateBench rows", rows, args, device)
    for name in args.others:
        limit = AutoConfig.from_pretrained(name).max_position_embeddings
        fit = rows[[row.length <= limit for row in encoded(rows, name)]]
        lines.append(line(f"the {len(fit)} that fit {name}", alone(ours, fit, name, device)))
    plain = sb.reformat(questions := sb.questions(args.questions), TEMPLATES)
    lines += beside_lm_eval(f"{len(questions)} questions, 4 templates", plain, args, device)
    shots = sb.ask(plain, shots=5)
    shots = shots[shots.instance_id.isin(ids := questions.instance_id[:: args.every])]
    lines += beside_lm_eval(f"{len(ids)} of them, five-shot", shots, args, device)
    # A shared prefix runs once, so the share of peak would count work that was never done.
    print(
        pd.DataFrame(lines[:-1] + [lines[-1] | {"of peak": ""}]).fillna("").to_string(index=False)
    )


if __name__ == "__main__":
    main()
