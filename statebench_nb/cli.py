"""`statebench-nb`: the format comparison without a notebook."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

import pandas as pd

import statebench_nb as sb

from .analysis.tables import RULES
from .plot.style import readable
from .problems import sampling
from .problems.traces import FAMILIES
from .problems.wording import POOL_FORMATS
from .scoring.scores import DTYPES

_MODULAR = ("spreadsheet-cells-modular", "integer-code-modular")
_JOINERS = {"newline": "\n", "space": " ", "none": ""}


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        try:
            run(args)
        except (ValueError, OSError, FloatingPointError) as error:
            _say(f"error: {error}")
            return 1
        except KeyboardInterrupt:
            _say("interrupted. Finished rows are stored, and the same command resumes.")
            return 130
    return 0


def run(args: argparse.Namespace) -> None:
    rows = _own_rows(args) if args.rows else _benchmark_rows(args)
    args.out.mkdir(parents=True, exist_ok=True)  # fail now rather than after the scoring
    options = {key: getattr(args, key) for key in ("device", "dtype", "store", "skip_too_long")}
    scores = sb.score(
        rows,
        list(dict.fromkeys(args.models)),
        _JOINERS[args.joiner],
        pmi=args.rule == "pmi",
        trust_remote_code=args.trust_remote_code,
        **options,
    )
    accuracy = sb.accuracy(scores, args.rule).assign(rule=args.rule)
    _report(accuracy, "accuracy", args.out)
    sb.export(sb.plot.accuracy(accuracy), "accuracy", folder=args.out)
    if pairs := list(combinations(rows.formatter.unique(), 2)):
        compared = pd.concat(sb.flips(scores, a, b, rule=args.rule) for a, b in pairs)
        flips = sb.holm(compared).assign(rule=args.rule)
        _report(flips, "flips", args.out)
        sb.export(sb.plot.flips(flips), "flips", folder=args.out)
    print(f"Tables and figures are in {args.out}")


def _own_rows(args: argparse.Namespace) -> pd.DataFrame:
    if given := [key for key in ("family", "source", "wording") if getattr(args, key)]:
        raise ValueError(f"--{given[0]} is for StateBench's problems, and does not go with --rows.")
    if args.rows.is_dir():
        raise ValueError(f"{args.rows} is a folder. A copy of the dataset goes in --source.")
    rows = sb.load(args.rows, args.formats)
    if (args.every, args.problems, args.max_tokens) == (None, None, None):
        return rows
    return _sample(rows, args, every=1, max_tokens=None)


def _benchmark_rows(args: argparse.Namespace) -> pd.DataFrame:
    family, source = args.family or "r-trivial", args.source or "regenerated"
    formats = args.formats or (_MODULAR if family == "solvable" else POOL_FORMATS)
    if source == "regenerated":
        return sb.render(_sample(sb.load_pool(), args), formats, family, wording=args.wording)
    if args.wording:
        raise ValueError(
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


def _report(table: pd.DataFrame, name: str, folder: Path) -> None:
    print(readable(table.drop(columns="rule")).to_string(index=False), end="\n\n")
    sb.export(table, name, folder=folder)


def _say(message: str) -> None:
    print("statebench-nb:", *message.split(), file=sys.stderr)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> None:  # type: ignore[override]
        _say(f"error: {message} (see {self.prog} --help)")
        sys.exit(2)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="statebench-nb", description=sb.__doc__)
    parser.add_argument("--version", action="version", version=version("statebench-nb"))
    summary = "Score models on the same problems in several formats, and compare the formats."
    command = parser.add_subparsers(required=True, metavar="COMMAND").add_parser(
        "run",
        help=summary,
        description=summary,
        epilog="Example: statebench-nb run HuggingFaceTB/SmolLM2-135M --problems 10 --out results",
    )
    add = command.add_argument
    add("models", nargs="+", metavar="MODEL", help="a Hub name, name@revision, or a folder")
    add("--out", type=Path, default="results", help="folder for tables and figures (results)")

    add = command.add_argument_group("problems").add_argument
    add(
        "--formats",
        nargs="+",
        metavar="FORMAT",
        help=f"YAML files, or any of {', '.join((*sb.FORMATS, *_MODULAR))} (the first three)",
    )
    add("--family", choices=FAMILIES, help="the kind of assignments (r-trivial)")
    add("--source", help="'regenerated' (the default), 'hub', or the folder of a dataset copy")
    add("--wording", help="'built-in' (the default), 'hub', or a folder of the dataset's formats")
    add("--rows", type=Path, metavar="FILE", help="your own rows: .parquet, .jsonl, .csv or .tsv")
    add("--problems", type=_positive, metavar="N", help="sample exactly this many problems")
    add("--every", type=_positive, metavar="K", help="sample one problem in K (20; all of --rows)")
    add(
        "--max-tokens",
        type=_positive,
        metavar="N",
        help="drop longer problems (3000; none of --rows)",
    )

    add = command.add_argument_group("scoring").add_argument
    add("--rule", choices=RULES, default="sum", help="how choices are ranked (sum)")
    add("--joiner", choices=_JOINERS, default="newline", help="between prompt and choice (newline)")
    add("--device", help="such as cpu, cuda:1 or mps (a GPU if there is one)")
    add("--dtype", choices=DTYPES, default="float32", help="(float32)")
    add("--store", help="folder for scores ($STATEBENCH_STORE, else your cache folder)")
    add("--skip-too-long", action="store_true", help="drop problems that a model cannot fit")
    add("--trust-remote-code", action="store_true", help="let a model run code of its own")
    return parser
