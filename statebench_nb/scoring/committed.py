"""Where the project's own files are, and which models they cover."""

from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
# None where the package was installed from a wheel, which carries no scores or notebooks.
CHECKOUT = _ROOT if (_ROOT / "data" / "reported.csv").is_file() else None
MODELS = ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M")


def in_checkout(folder: str) -> Path:
    if CHECKOUT is None:
        raise FileNotFoundError(
            f"{folder}/ is part of the project's repository. Clone it, and run `pip install -e .`."
        )
    return CHECKOUT / folder
