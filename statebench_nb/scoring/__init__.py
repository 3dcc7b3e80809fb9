"""From rows to scores. torch is imported only once there is something to compute."""

from functools import partial

from ..aliases import submodule

__getattr__ = partial(submodule, __name__)
