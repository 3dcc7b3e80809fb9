"""Five-shot MMLU beside lm-evaluation-harness. Use an idle machine.

FOLDER holds files such as anatomy_val.csv and anatomy_dev.csv.
"""

import argparse
import json
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from commands import timed, timed_lm_eval

import statebench_nb as sb

MODEL = sb.MODELS[0]
JOB = """
import resource, pandas as pd, statebench_nb as sb
sb.score(pd.read_parquet({path!r}), {model!r}, store={store!r}).to_parquet({path!r})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def ours(rows: pd.DataFrame, work: Path) -> tuple[float, pd.DataFrame]:
    rows.to_parquet(path := work / "rows.parquet")
    with tempfile.TemporaryDirectory() as empty:
        seconds, memory = timed("-c", JOB.format(path=str(path), model=MODEL, store=empty))
    print(f"Ours: {len(rows)} rows in {seconds:.0f} s, {float(memory):.2f} GB", flush=True)
    return seconds, pd.read_parquet(path)


def local_task(subject: str, folder: Path, work: Path) -> str:
    """lm-eval's task for this subject, with nothing changed but where its questions come from."""
    files = {split: str(work / f"{subject}_{split}.jsonl") for split in ("val", "dev")}
    for split, path in files.items():
        cells = pd.read_csv(
            folder / f"{subject}_{split}.csv", header=None, dtype=str, na_filter=False
        )
        docs = {"question": cells[0], "choices": cells.loc[:, 1:4].values.tolist()}
        docs["answer"] = cells[5].map("ABCD".index)
        pd.DataFrame(docs).to_json(path, orient="records", lines=True)
    own = Path(find_spec("lm_eval").origin).parent / f"tasks/mmlu/default/mmlu_{subject}.yaml"
    task = {"include": str(own), "task": subject, "tag": [], "test_split": "val"}
    task |= {"dataset_path": "json", "dataset_name": None, "dataset_kwargs": {"data_files": files}}
    (work / f"{subject}.yaml").write_text(json.dumps(task))
    return subject


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--every", type=int, default=40, help="lm-eval runs one row in this many")
    args = parser.parse_args()
    rows = sb.reformat(sb.questions(args.folder / "val"), examples=args.folder / "dev", size=7)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        seconds, usual = ours(rows[rows.formatter == "usual"], work)
        tasks = [local_task(subject, args.folder, work) for subject in usual.subject.unique()]
        logged = ["--num_fewshot", 5, "--log_samples", "--output_path", work / "logs"]
        taken = timed_lm_eval(MODEL, tasks, work, *logged)
        logs = sb.load_samples(work / "logs")
        assert list(logs.prefix) == list(usual.prefix)
        gap = np.abs(np.array(list(logs.logliks)) - list(usual.logliks)).max()
        right = [sb.accuracy(s.assign(formatter="all")).correct.item() for s in (usual, logs)]
        print(f"Its MMLU task: {taken:.0f} s, {taken / seconds:.1f} times ours. Scores differ by")
        print(f"{gap:.5f} at most. Right of {len(usual)}, ours and its: {right}", flush=True)

        seconds, scores = ours(rows, work)
        # A task has one joiner, so each row's goes into its choices.
        joined = [
            [j + c for c in own] for j, own in zip(rows.row_joiner, rows.choices, strict=True)
        ]
        plain = rows.assign(choices=joined).drop(columns="row_joiner")
        for task, part in {
            "one": plain[:1].assign(prefix="A"),
            "some": plain[:: args.every],
        }.items():
            sb.export_task(part, task, work, joiner="")
        start = timed_lm_eval(MODEL, ["one"], work)
        runs = {
            size: timed_lm_eval(MODEL, ["some"], work, "--batch_size", size) - start
            for size in (1, 4)
        }
        whole = (
            start
            + min(runs.values())
            * scores.prompt_tokens.sum()
            / scores.prompt_tokens[:: args.every].sum()
        )
        print(
            f"lm-eval by batch size: {runs}, so {whole:.0f} s in all, "
            f"{whole / seconds:.1f} times ours"
        )


if __name__ == "__main__":
    main()
