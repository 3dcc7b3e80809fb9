"""`statebench-nb`: the format comparison without a notebook."""

import argparse
import io
import re
import shlex
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import statebench_nb as sb

from ..output.export import SUFFIXES, figure_files, figure_of, table_files
from ..output.files import write
from ..output.markup import as_csv
from ..output.page import DRAWN, TABLES, page, tables_of
from ..output.tables import compact
from ..problems import sampling
from ..problems.formats.wording import POOL_FORMATS
from ..questions.files import tidy_name
from ..scoring.store.inventory import merge, remove
from .init import copy_notebooks
from .options import JOINERS, MODULAR, parser, say

_WORDY = ["prefix", "bare_prefix", "chat_turns", "token_logliks", "format_spec", "surface_values"]
_FILES_OF_A_RUN = [
    *("command.txt", "scores.parquet", "scores.csv", "report.html"),
    *(f"{table}.{suffix}" for table in TABLES for suffix in SUFFIXES),
]


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write cp1252, which has no −
        sys.stdout.reconfigure(encoding="utf-8")
    with warnings.catch_warnings():
        say_once = cache(say)
        warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
        try:
            if args.command == "run":
                _run(args, shlex.join(["statebench-nb", *argv]))
            elif args.command == "init":
                _init(args)
            else:
                _store(args)
        except (ValueError, OSError, FloatingPointError) as error:
            say(f"error: {_with_flags(str(error), args)}")
            return 1
        except KeyboardInterrupt as stop:
            say(f"interrupted. {_with_flags(str(stop), args)}")
            return 130
    return 0


def _with_flags(message: str, args: argparse.Namespace) -> str:
    """Advice such as skip_too_long=True or dtype='bfloat16', as it is typed on a command line."""

    def flag(advice: re.Match[str]) -> str:
        argument, value = advice.groups()
        if argument not in vars(args):
            return advice[0]
        words = [] if value == "True" else re.findall(r"'([^']*)'", value)
        return shlex.join([f"--{argument.replace('_', '-')}", *words])

    return re.sub(r"\b(\w+)=(True|'[^']*'|\[[^]]*\]|(?=[\s.,;)]|$))", flag, message)


def _run(args: argparse.Namespace, command: str) -> None:
    rows = _rows(args)
    by = [_column(rows, name) for name in args.by or ()]
    args.out.mkdir(parents=True, exist_ok=True)  # fail now, rather than after the scoring
    scores = _scores(rows, args)
    _write(scores, tables_of(scores, args.rule, by), args, command)
    if "ended" in scores and scores.ended.iloc[0] == "interrupted" and not args.finished:
        raise KeyboardInterrupt("Finished rows are stored, and the same command resumes.")


def _rows(args: argparse.Namespace) -> pd.DataFrame:
    if not args.questions and (args.examples or args.instruction or args.orders > 1):
        raise sb.InputError("--examples, --instruction and --orders go with --questions.")
    asked = args.chat or args.shots or args.lettered
    if args.joiner != "newline" and (args.questions or asked):
        raise sb.InputError(
            "With --questions, --chat, --shots or --lettered, each prompt brings its own joiner. "
            "Leave out --joiner."
        )
    if args.questions:
        rows = _questions(args)
    elif args.rows:
        rows = _own_rows(args)
    else:
        rows = _benchmark_rows(args)
    return sb.ask(rows, args.chat, args.shots or 0, args.lettered) if asked else rows


def _column(rows: pd.DataFrame, typed: str) -> str:
    """A file's columns were tidied as it was read, so its own spelling of them must do."""
    for column in (typed, tidy_name(typed)):
        if column in rows:
            return column
    raise sb.InputError(f"--by names {typed}, and the rows have only {', '.join(rows)}.")


def _scores(rows: pd.DataFrame, args: argparse.Namespace) -> pd.DataFrame:
    options = _arguments(args, "device", "dtype", "store", "skip_too_long", "trust_remote_code")
    joiner = JOINERS[args.joiner]
    models = list(dict.fromkeys(args.models))
    formats = list(rows.formatter.unique())
    if args.until == "decided" or args.seconds:
        if len(formats) < 2 or args.rule == "generated":
            raise sb.InputError("--until and --seconds need two formats, ranked by likelihood.")
        if args.finished:
            raise sb.InputError(
                "--finished does no work, and does not go with --until or --seconds."
            )
        options |= _arguments(args, "until", "seconds", "margin", "rule")
        return sb.watch(rows, models, formats[0], formats[1], joiner=joiner, **options)
    if args.rule == "generated":
        return sb.answer(rows, models, joiner, finished=args.finished, **options)
    study = sb.Study(models, **options)
    return study.score(rows, joiner=joiner, pmi=args.rule == "pmi", finished=args.finished)


def _arguments(args: argparse.Namespace, *names: str) -> dict:
    return {name: getattr(args, name) for name in names}


def _write(
    scores: pd.DataFrame, tables: dict[str, pd.DataFrame], args: argparse.Namespace, command: str
) -> None:
    """All of a run's files at once, so that they replace an earlier run as a whole."""
    graded = sb.grade(scores, args.rule).drop(columns=_WORDY, errors="ignore")
    files = {
        "command.txt": f"{command}\n".encode(),
        "scores.parquet": scores.to_parquet(),
        "scores.csv": as_csv(graded).encode(),
    }
    for name, table in tables.items():
        if name in DRAWN and len(table) <= sb.plot.MOST_ROWS:
            figure = figure_of(DRAWN[name](table))
            files |= figure_files(figure, name)
            plt.close(figure)
        files |= table_files(table, name)  # its CSV and caption serve for both
    if args.report:
        files["report.html"] = page(scores, args.rule, tables)
    write(args.out, files, replaces=_FILES_OF_A_RUN)
    for name, table in tables.items():
        if name != "accuracy-by":
            printed = compact(table)
            print(f"{name.capitalize()}:\n{printed.cells.to_string(index=False)}")
            print(printed.caption, end="\n\n")
    print(f"Tables, figures and scores are in {args.out}")
    if args.report:
        print("The report is", args.out / "report.html")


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


def _refuse_flags(args: argparse.Namespace, flags: list[str], beside: str) -> None:
    for flag in flags:
        if getattr(args, flag):
            raise sb.InputError(f"--{flag} does not go with {beside}.")


def _questions(args: argparse.Namespace) -> pd.DataFrame:
    _refuse_flags(args, ["rows", "formats", "family", "source", "wording"], beside="--questions")
    source = args.questions if len(args.questions) > 1 else args.questions[0]
    reading = _arguments(args, "question", "choices", "answer", "columns", "answer_is")
    questions = sb.questions(source, **reading)
    examples = None
    if args.examples:  # read like the questions, unless those have their answers in a file
        if "." in (args.answer or ""):
            reading["answer"] = None
        examples = sb.questions(args.examples, **reading)
    asking = _arguments(args, "instruction", "orders")
    rows = sb.reformat(questions, size=args.templates, examples=examples, usual=True, **asking)
    return _own_sample(rows, args)


def _own_rows(args: argparse.Namespace) -> pd.DataFrame:
    _refuse_flags(args, ["family", "source", "wording"], beside="--rows")
    if (args.rows / "data").is_dir():
        raise sb.InputError(f"{args.rows} is a folder. A copy of the dataset goes in --source.")
    return _own_sample(sb.load(args.rows, args.formats), args)


def _own_sample(rows: pd.DataFrame, args: argparse.Namespace) -> pd.DataFrame:
    if (args.every, args.problems, args.max_tokens) == (None, None, None):
        return rows
    return _sample(rows, args, every=1, max_tokens=None)


def _benchmark_rows(args: argparse.Namespace) -> pd.DataFrame:
    family = args.family or "r-trivial"
    source = args.source or "regenerated"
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
    max_tokens = args.max_tokens or max_tokens
    options = {
        "every": args.every or every,
        "max_tokens": max_tokens,
        "tokenizer": args.models[0] if max_tokens and "token_length" not in rows else None,
        "size": args.problems,
    }
    by_stage = sampling.stages(rows, start=0, **options)
    counts = (f"{kept.instance_id.nunique():,} {stage}" for stage, kept in by_stage.items())
    print("Problems:", "; ".join(counts), end="\n\n")
    return sampling.last_stage(by_stage)
