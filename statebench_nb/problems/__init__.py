"""Where rows come from: the regenerated benchmark, or the published dataset."""

from functools import partial

from ..aliases import submodule

__getattr__ = partial(submodule, __name__)
