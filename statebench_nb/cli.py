"""`statebench-nb`: the format comparison without a notebook."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import statebench_nb as sb

from .project.options import JOINERS, MODULAR, parser, say

if TYPE_CHECKING:  # all else is imported inside `main`, where an early Ctrl-C is caught
    import pandas as pd

_DRAWN = ("accuracy", "flips", "spread", "rankings")
_TABLES = (*_DRAWN, "factors", "positions", "orders", "accuracy-by", "spread-by", "rankings-by")
_SUFFIXES = ("csv", "tex", "md", "txt", "pdf", "svg", "png")
_WORDY = ["prefix", "bare_prefix", "chat_turns", "token_logliks", "format_spec", "surface_values"]
_MOST_PAIRS = 8  # formats; with more, the screen and the figure compare each with the first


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
            say(
                "interrupted. "
                + (str(stop) or "Finished rows are stored, and the same command resumes.")
            )
            return 130
    return 0


def run(args: argparse.Namespace) -> None:
    rows = (_questions if args.questions else _own_rows if args.rows else _benchmark_rows)(args)
    if given := [
        k for k in ("examples", "instruction", "budget") if getattr(args, k) and not args.questions
    ]:
        raise sb.InputError(f"--{given[0]} goes with --questions.")
    if args.orders > 1 and not args.questions:
        raise sb.InputError("--orders goes with --questions.")
    if absent := [column for column in args.by or () if column not in rows]:
        raise sb.InputError(f"--by names {absent[0]}, and the rows have no such column.")
    if args.chat or args.shots or args.lettered:
        rows = sb.ask(rows, args.chat, args.shots or 0, args.lettered)
    _check_folder(args)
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
        if not args.formats:  # then the first two were our choice, and not the user's plan
            scores = scores.drop(columns="planned_pair")
    elif args.rule == "generated":
        scores = sb.answer(rows, models, joiner, **options)
    else:
        scores = sb.Study(models, **options).score(rows, joiner=joiner, pmi=args.rule == "pmi")
    _write(rows, scores, args)
    if scores.attrs.get("ended") == "interrupted":
        raise KeyboardInterrupt


def _check_folder(args: argparse.Namespace) -> None:
    """Fail now, rather than after the scoring."""
    from .extras.outputs import refuse_foreign

    args.out.mkdir(parents=True, exist_ok=True)
    tables = ["accuracy", "flips", "spread", *(["rankings"] if len(args.models) > 1 else [])]
    tables += ["factors", "positions"] if args.questions else []
    tables += ["orders"] if args.orders > 1 else []
    tables += [f"{table}-by" for table in tables if args.by and f"{table}-by" in _TABLES]
    names = [f"{table}.{suffix}" for table in tables for suffix in _SUFFIXES]
    names += ["scores.csv", "scores.parquet", *(["report.html"] if args.report else [])]
    refuse_foreign(args.out, names)


def _write(rows: pd.DataFrame, scores: pd.DataFrame, args: argparse.Namespace) -> None:
    """Every file of this run at once, and none left of an earlier one."""
    from .analysis.account import described
    from .extras.outputs import run_of, write_run
    from .extras.report.findings import findings
    from .extras.report.page import page
    from .plot.export import contents
    from .plot.text_tables import as_csv

    files, formats = dict[str, bytes](), list(scores.formatter.unique())
    tables = findings(scores, args.rule, args.by)
    for name, table in tables.items():
        many = name == "flips" and len(formats) > _MOST_PAIRS
        shown = table[table.a == formats[0]] if many else table
        if name != "accuracy-by":
            text = sb.show.readable(shown).to_string(index=False)
            print(f"{name.capitalize()}:", text, described(shown), sep="\n", end="\n\n")
        files |= contents(table, name, None, True)
        if name in _DRAWN:  # the figure's caption, and the whole table's numbers
            drawn = contents(getattr(sb.plot, name)(shown), name, None, True)
            files |= {file: content for file, content in drawn.items() if not file.endswith(".csv")}
    graded = sb.grade(scores, args.rule).drop(columns=_WORDY, errors="ignore")
    files |= {"scores.parquet": scores.to_parquet(), "scores.csv": as_csv(graded).encode()}
    if args.report:
        files["report.html"] = page(scores, args.rule, tables).encode()
    stale = ["report.html", *(f"{table}.{suffix}" for table in _TABLES for suffix in _SUFFIXES)]
    write_run(
        args.out, files, run_of(rows, *scores.revision.unique(), args.rule, args.joiner), stale
    )
    print(f"Tables, figures and scores are in {args.out}")
    if args.report:
        print(f"The report is {args.out / 'report.html'}")


def _store(args: argparse.Namespace) -> None:
    from pathlib import Path

    from .extras.inventory import merge, remove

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
    from .project.starter import copy_notebooks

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
    asked = {key: getattr(args, key) for key in ("instruction", "orders", "budget")}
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
    from .problems.wording import POOL_FORMATS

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
    from .problems import sampling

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
