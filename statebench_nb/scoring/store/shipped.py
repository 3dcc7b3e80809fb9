"""Where the project's own files are, and which models they cover."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from ...errors import InputError

_ROOT = Path(__file__).resolve().parents[3]
# None where the package was installed from a wheel, which carries its own scores and notebooks.
CHECKOUT = _ROOT if (_ROOT / "data" / "reported.csv").is_file() else None
SHIPPED = CHECKOUT or _ROOT / "statebench_nb" / "shipped"
MODELS = ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M")


def is_committed(model: object) -> bool:
    return (
        isinstance(model, str)
        and (SHIPPED / "data/scores" / model.replace("/", "--") / "commit").is_file()
    )


def stored(name: str) -> pd.DataFrame:
    """A table that comes with the project.

    Args:
        name: "published" (our scores in that wording), the write-up's "reported" counts,
            "three-sizes" (of SmolLM2), or the appendices' "predictions", "zeroed-heads" and
            "choices-varied".

    >>> sb.stored("reported").ruler.tolist()
    [65, 74, 76]
    """
    data = SHIPPED / "data"
    tables = {path.stem: path for path in data.iterdir() if path.suffix in (".parquet", ".csv")}
    if name not in tables:
        raise InputError(
            f"There is no stored table {name!r}; there are {', '.join(sorted(tables))}."
        )
    if tables[name].suffix == ".csv":
        return pd.read_csv(tables[name])
    return pd.DataFrame(pq.read_table(tables[name]).to_pydict())
