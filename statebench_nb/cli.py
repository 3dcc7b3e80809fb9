"""`statebench-nb`: the format comparison without a notebook."""

import argparse
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import statebench_nb as sb

from .export import figure_of, images, write
from .options import JOINERS, MODULAR, parser, say
from .printing import as_csv, compact
from .problems import sampling
from .problems.wording import POOL_FORMATS
from .report import DRAWN, page, tables_of
from .scoring.inventory import merge, remove
from .starter import copy_notebooks

_WORDY = ["prefix", "bare_prefix", "chat_turns", "token_logliks", "format_spec", "surface_values"]


def main(argv: Sequence[str] | None = None) -> int:
    with warnings.catch_warnings():
        once = cache(say)
        warnings.showwarning = lambda message, *_, **__: once(f"warning: {message}")
        try:
            args = parser().parse_args(argv)
            {"run": run, "init": _init, "store": _store}[args.command](args)
        except (ValueError, OSError, FloatingPointError) as error:
            say(f"error: {error}")
            return 1
        except KeyboardInterrupt as stop:
            say(f"interrupted. {stop}")
            return 130
    return 0


def run(args: argparse.Namespace) -> None:
    rows = (_questions if args.questions else _own_rows if args.rows else _benchmark_rows)(args)
    if not args.questions and (args.examples or args.instruction or args.orders > 1):
        raise sb.InputError("--examples, --instruction and --orders go with --questions.")
    if absent := [column for column in args.by or () if column not in rows]:
        raise sb.InputError(f"--by names {absent[0]}, and the rows have no such column.")
    if args.chat or args.shots or args.lettered:
        rows = sb.ask(rows, args.chat, args.shots or 0, args.lettered)
    args.out.mkdir(parents=True, exist_ok=True)  # fail now, rather than after the scoring
    loading = ("device", "dtype", "store", "skip_too_long", "trust_remote_code")
    options, joiner = {key: getattr(args, key) for key in loading}, JOINERS[args.joiner]
    models, formats = list(dict.fromkeys(args.models)), list(rows.formatter.unique())
    if args.until == "decided" or args.seconds:
        if len(formats) < 2 or args.rule == "generated":
            raise sb.InputError("--until and --seconds need two formats, ranked by likelihood.")
        limits = {"until": args.until, "seconds": args.seconds, "margin": args.margin}
        scores = sb.watch(
            rows, models, formats[0], formats[1], rule=args.rule, joiner=joiner, **limits, **options
        )
    elif args.rule == "generated":
        scores = sb.answer(rows, models, joiner, **options)
    else:
        scores = sb.Study(models, **options).score(rows, joiner=joiner, pmi=args.rule == "pmi")
    _write(scores, args)
    if "ended" in scores and scores.ended.iloc[0] == "interrupted":
        raise KeyboardInterrupt("Finished rows are stored, and the same command resumes.")


def _write(scores: pd.DataFrame, args: argparse.Namespace) -> None:
    tables = tables_of(scores, args.rule, args.by)
    graded = sb.grade(scores, args.rule).drop(columns=_WORDY, errors="ignore")
    write(args.out, {"scores.parquet": scores.to_parquet(), "scores.csv": as_csv(graded).encode()})
    for name, table in tables.items():
        shown, said = compact(table)
        if name != "accuracy-by":
            print(f"{name.capitalize()}:", shown.to_string(index=False), said, "", sep="\n")
        sb.export(table, name, folder=args.out)
        if name in DRAWN and len(table) <= sb.plot.MOST_ROWS:
            figure = images(figure_of(DRAWN[name](table)))
            write(args.out, {f"{name}.{kind}": content for kind, content in figure.items()})
            plt.close()
    print(f"Tables, figures and scores are in {args.out}")
    if args.report:
        print("The report is", *write(args.out, {"report.html": page(scores, args.rule, tables)}))


def _store(args: argparse.Namespace) -> None:
    if (args.action == "list") != (args.what is None):
        raise sb.InputError("Use `store list`, `store remove MODEL` or `store merge FOLDER`.")
    if args.action == "remove":
        gone = remove(args.what, args.store)
        print(
            f"Removed {gone.model}: {gone.rows} scored rows, {gone.answers} answers, "
            f"{gone.tables} tables."
        )
    elif args.action == "merge":
        print(f"Files copied from {args.what}: {merge(Path(args.what), args.store)}.")
    else:
        table = sb.inventory(args.store).drop(columns="folder")
        print(table.to_string(index=False) if len(table) else "The store is empty.")


def _init(args: argparse.Namespace) -> None:
    copied, kept = copy_notebooks(args.folder)
    print(f"Copied {len(copied)} files to {args.folder}. Open them with: jupyter lab {args.folder}")
    if kept:
        print(f"Already there, and left as they are: {', '.join(kept)}")


def _questions(args: argparse.Namespace) -> pd.DataFrame:
    if given := [
        key for key in ("rows", "formats", "family", "source", "wording") if getattr(args, key)
    ]:
        raise sb.InputError(f"--{given[0]} does not go with --questions.")
    source = args.questions if len(args.questions) > 1 else args.questions[0]
    named = {
        key: getattr(args, key) for key in ("question", "choices", "answer", "columns", "answer_is")
    }
    questions = sb.questions(source, **named)
    if args.examples:  # read like the questions, unless the answers came in a file of their own
        own = named | ({"answer": None} if "." in (args.answer or "") else {})
        examples = sb.questions(args.examples, **own)
    asked = {key: getattr(args, key) for key in ("instruction", "orders")}
    rows = sb.reformat(
        questions,
        size=args.templates,
        examples=examples if args.examples else None,
        usual=True,
        **asked,
    )
    return _own_sample(rows, args)


def _own_rows(args: argparse.Namespace) -> pd.DataFrame:
    if given := [key for key in ("family", "source", "wording") if getattr(args, key)]:
        raise sb.InputError(
            f"--{given[0]} is for StateBench's problems, and does not go with --rows."
        )
    if (args.rows / "data").is_dir():
        raise sb.InputError(f"{args.rows} is a folder. A copy of the dataset goes in --source.")
    return _own_sample(sb.load(args.rows, args.formats), args)


def _own_sample(rows: pd.DataFrame, args: argparse.Namespace) -> pd.DataFrame:
    if (args.every, args.problems, args.max_tokens) == (None, None, None):
        return rows
    return _sample(rows, args, every=1, max_tokens=None)


def _benchmark_rows(args: argparse.Namespace) -> pd.DataFrame:
    family, source = args.family or "r-trivial", args.source or "regenerated"
    formats = args.formats or (MODULAR if family == "solvable" else POOL_FORMATS)
    if source == "regenerated":
        return sb.render(_sample(sb.load_pool(), args), formats, family, wording=args.wording)
    if args.wording:
        raise sb.InputError(
            "--wording is for regenerated problems; the dataset's rows have their own."
        )
    if family == "r-trivial" and set(formats) <= set(POOL_FORMATS):
        rows = _sample(sb.load_pool(source), args)
        return rows[rows.formatter.isin(formats)]
    return _sample(sb.load(source, formats, family), args)


def _sample(
    rows: pd.DataFrame, args: argparse.Namespace, every: int = 20, max_tokens: int | None = 3000
) -> pd.DataFrame:
    options = {
        "every": args.every or every,
        "max_tokens": args.max_tokens or max_tokens,
        "tokenizer": None if "token_length" in rows else args.models[0],
        "size": args.problems,
    }
    found = sampling.stages(rows, start=0, **options)
    counts = (f"{kept.instance_id.nunique():,} {stage}" for stage, kept in found.items())
    print("Problems:", "; ".join(counts), end="\n\n")
    return sampling.last_stage(found)
