"""Where the project's own files are, and which models they cover."""

from pathlib import Path

from ..errors import NotFound

_ROOT = Path(__file__).resolve().parents[2]
# None where the package was installed from a wheel, which carries its own scores and notebooks.
CHECKOUT = _ROOT if (_ROOT / "data" / "reported.csv").is_file() else None
SHIPPED = CHECKOUT or _ROOT / "statebench_nb" / "shipped"
MODELS = ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M")


def is_committed(model: object) -> bool:
    return (
        isinstance(model, str)
        and (SHIPPED / "data/scores" / model.replace("/", "--") / "commit").is_file()
    )


def in_checkout(folder: str) -> Path:
    if CHECKOUT is None:
        raise NotFound(
            f"{folder}/ is part of the project's repository. Clone it, and run `pip install -e .`."
        )
    return CHECKOUT / folder
