"""A training run: its checkpoints, and a figure over its steps."""

from typing import Unpack

import numpy as np
import pandas as pd

from ..errors import InputError
from ..plot import layout
from ..plot.curves import curves
from ..plot.panels import panel
from ..plot.style import Style
from ..rows import require


@layout.styled
def over_checkpoints(table: pd.DataFrame, log: bool = False, **style: Unpack[Style]) -> np.ndarray:
    """An `accuracy` table of models named like `name@step1000` or `run/checkpoint-1000`."""
    require(table, ["model", "formatter", "n", "accuracy", "low", "high", "chance"])
    parts = table.model.astype(str).str.extract(r"^(.*?)[@/_-]?(?:step|checkpoint|ckpt)[-_]?(\d+)")
    if parts[1].isna().any():
        name = table.model[parts[1].isna()].iloc[0]
        raise InputError(f"{name} states no step, as name@step1000 or checkpoint-1000 would.")
    drawn = table.drop(columns="revision", errors="ignore").assign(
        model=parts[0], step=parts[1].astype(int)
    )
    axes = curves(drawn, "step", "Training step", log)
    panel(axes[0]).table = table.assign(step=drawn.step)
    return axes
