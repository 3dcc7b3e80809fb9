"""Figures: each function takes a table and returns axes, drawn at print size and not saved."""

from typing import Any

from ..aliases import submodule

_HOMES = dict.fromkeys(
    ("accuracy", "accuracy_by", "flips", "gap_by_size", "lengths", "losses", "tokens"), "figures"
)
_HOMES |= dict.fromkeys(("spread", "rankings", "over_checkpoints", "over_length"), "spreads")
_HOMES |= dict.fromkeys(
    ("accuracy_against", "effects", "hypotheses", "predictions"), "explanations"
)
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:  # Matplotlib and seaborn are slow to import
    return (
        getattr(submodule(__name__, _HOMES[name]), name)
        if name in _HOMES
        else submodule(__name__, name)
    )


def __dir__() -> list[str]:
    return __all__
