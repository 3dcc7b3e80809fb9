"""`make scores`: compute every score that the notebooks read, and write it to `data/`."""

import argparse
import os
import tempfile

import analysis as notebooks
import pandas as pd
import pyarrow as pa

import statebench_nb as sb
from statebench_nb.analysis.grading import choice_sizes
from statebench_nb.scoring.store.shelf import Shelf, write_table
from statebench_nb.scoring.store.shipped import MODELS

THREE_SIZES = [*MODELS, "HuggingFaceTB/SmolLM2-1.7B"]
# Ids, labels and numbers. The published wording's text is Ai2's, and is not kept here.
_KEPT = [
    *("instance_id", "source_instance_id", "formatter", "complexity", "condition", "source"),
    *("wording", "num_variables", "num_assignments", "filler_distraction", "filler_proportion"),
    *("correct_choice_index", "model", "revision", "dtype", "joiner", "logliks", "prompt_tokens"),
    *("choice_tokens", "choice_chars", "choice_bytes"),
]


def without_text(scores: pd.DataFrame) -> pa.Table:
    sizes = {f"choice_{unit}s": choice_sizes(scores, unit) for unit in ("char", "byte")}
    return pa.Table.from_pandas(scores.assign(**sizes)[_KEPT], preserve_index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--wording", default="hub", help="'hub', or a folder of the dataset's formats"
    )
    wording, data = parser.parse_args().wording, notebooks.ROOT / "data"
    sample, store = sb.sample(sb.load_pool()), data / "scores"
    published = sb.score(sb.render(sample, wording=wording), MODELS, store=store)
    write_table(data / "published.parquet", without_text(published))
    sizes = sb.score(sample[sample.formatter.isin(sb.FORMATS[:2])], THREE_SIZES, store=store)
    write_table(data / "three-sizes.parquet", without_text(sizes))
    os.environ["STATEBENCH_STORE"] = str(store)
    with tempfile.TemporaryDirectory() as os.environ["STATEBENCH_FIGURES"]:  # figures/ stays
        for path in notebooks.paths():  # each knows best what it needs
            notebooks.execute(path)
    for folder in store.iterdir():  # few files suit git better
        shelf = Shelf(folder.name, store)
        for kind in ("", "token-ends", "generated"):
            shelf.beside(kind, shelf.schema).compact()


if __name__ == "__main__":
    main()
