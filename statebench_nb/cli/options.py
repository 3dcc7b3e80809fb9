"""The command line's options."""

import argparse
import sys
from pathlib import Path

import statebench_nb as sb

from ..analysis.grading import RULES
from ..problems.generator.traces import FAMILIES
from ..scoring.run import DTYPES

MODULAR = ("spreadsheet-cells-modular", "integer-code-modular")
JOINERS = {"newline": "\n", "space": " ", "none": ""}


def say(message: str) -> None:
    print("statebench-nb:", *message.split(), file=sys.stderr)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> None:  # type: ignore[override]
        say(f"error: {message} (see {self.prog} --help)")
        sys.exit(2)


def parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="statebench-nb", description=sb.__doc__)
    parser.add_argument("--version", action="version", version=sb.__version__)
    summary = "Score models on the same problems in several formats, and compare the formats."
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    init = commands.add_parser(
        "init", help="Copy the notebooks to a folder. Nothing is overwritten."
    )
    init.add_argument("folder", type=Path, metavar="FOLDER")
    store = commands.add_parser(
        "store", help="List stored models, remove one, or merge a store in."
    )
    store.add_argument("action", nargs="?", choices=("list", "remove", "merge"), default="list")
    store.add_argument("what", nargs="?", metavar="MODEL|FOLDER", help="to remove, or to merge")
    store.add_argument("--store", help="your store ($STATEBENCH_STORE, else your cache folder)")
    command = commands.add_parser(
        "run",
        help=summary,
        description=summary,
        epilog="Example: statebench-nb run HuggingFaceTB/SmolLM2-135M --problems 10 --out results",
    )
    add = command.add_argument
    add(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a Hub name, name@revision, a model's folder, or a server's URL",
    )
    add("--out", type=Path, default="results", help="folder for tables and figures (results)")
    add("--by", nargs="+", metavar="COLUMN", help="also split the tables by these, such as subject")
    add("--report", action="store_true", help="also write report.html, one page to send on")

    add = command.add_argument_group("problems").add_argument
    add(
        "--formats",
        nargs="+",
        metavar="FORMAT",
        help=f"YAML files, or any of {', '.join((*sb.FORMATS, *MODULAR))} (the first three)",
    )
    add("--family", choices=FAMILIES, help="the kind of assignments (r-trivial)")
    add("--source", help="'regenerated' (the default), 'hub', or the folder of a dataset copy")
    add("--wording", help="'built-in' (the default), 'hub', or a folder of the dataset's formats")
    add("--rows", type=Path, metavar="FILE", help="your own rows: Parquet, JSON, CSV or Excel")
    add("--problems", type=_positive, metavar="N", help="sample exactly this many problems")
    add("--every", type=_positive, metavar="K", help="sample one problem in K (20; all of --rows)")
    add(
        "--max-tokens",
        type=_positive,
        metavar="N",
        help="drop longer problems (3000; none of --rows)",
    )

    add = command.add_argument_group("your own questions").add_argument
    add(
        "--questions",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="a multiple-choice set, to put in many formats: files, or a folder of them",
    )
    add("--examples", type=Path, metavar="FILE", help="solved questions to put first, by subject")
    add("--instruction", help="opens each prompt, and may hold $subject (for MMLU, its own)")
    add("--orders", type=_positive, default=1, metavar="N", help="orders of the choices (1)")
    add(
        "--templates",
        type=_positive,
        metavar="N",
        help="formats of the built-in grid, besides the usual one (16)",
    )
    add(
        "--question", nargs="+", metavar="COLUMN", help="if not called as usual; several are joined"
    )
    add("--choices", nargs="+", metavar="COLUMN", help="likewise")
    add("--answer", metavar="COLUMN", help="likewise; or a file with one on each line")
    add("--columns", metavar="NAMES", help="of a file with no header, such as question,A,B,answer")
    add("--answer-is", choices=("letter", "index", "number", "text"), help="if that is ambiguous")

    add = command.add_argument_group("asking").add_argument
    add("--chat", action="store_true", help="in each model's chat template")
    add("--shots", type=_positive, metavar="N", help="after this many solved problems")
    add("--lettered", action="store_true", help="list the choices, and score the letter")

    add = command.add_argument_group("stopping early, by the first two formats").add_argument
    add("--until", choices=("finished", "decided"), default="finished", help="(finished)")
    add("--margin", type=float, help="a gap shown to be smaller also decides, such as 0.1")
    add("--seconds", type=float, help="stop after this long, and report what there is")
    add("--finished", action="store_true", help="do no more work, and report what is finished")

    add = command.add_argument_group("scoring").add_argument
    add(
        "--rule",
        choices=(*RULES, "generated", "probability"),
        default="sum",
        help="how answers are chosen (sum)",
    )
    add("--joiner", choices=JOINERS, default="newline", help="between prompt and choice (newline)")
    add("--device", help="cpu, cuda:1, mps, or auto for all GPUs (one GPU if there is any)")
    add("--dtype", choices=DTYPES, default="float32", help="(float32)")
    add("--store", help="folder for scores ($STATEBENCH_STORE, else your cache folder)")
    add("--skip-too-long", action="store_true", help="drop problems that a model cannot fit")
    add("--trust-remote-code", action="store_true", help="let a model run code of its own")
    return parser
