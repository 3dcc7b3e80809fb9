"""Ask for scores."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..tokenizer import TokenizerLike
from .models.kinds import Models
from .run import Dtype, Options, jobs_for, run
from .tasks import Likelihoods

if TYPE_CHECKING:
    from distributed import Client


def score(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    *,
    tokenizer: TokenizerLike = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
    client: "Client | None" = None,
) -> pd.DataFrame:
    """The rows, once for each model, with each choice's log-likelihood in `logliks`.

    Each row is stored as it is computed, and never computed twice. Also added are `model`,
    `revision`, `dtype`, `joiner`, `scoring_path`, `prompt_tokens`, `choice_tokens` and
    `token_logliks`.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        pmi: Also score the choices with no prompt, for `rule="pmi"`.
        store: The folder for stored results; by default your cache folder.
        tokenizer: For a loaded model, or a folder that has none: a name, a folder or a tokenizer.
        revision: A Hub model's branch, tag or commit.
        device: Such as "cpu" or "cuda:1"; by default a GPU if there is one. "auto" spreads a Hub
            model or a folder over all GPUs.
        dtype: "float32", "bfloat16" or "float16".
        skip_too_long: Leave out, for every model, problems that one cannot fit.
        trust_remote_code: Let a model run code of its own.
        client: A Dask client, whose workers do the computing.

    >>> sb.score(rows, "HuggingFaceTB/SmolLM2-135M").logliks.map(len).max()
    np.int64(5)
    """
    options = Options(tokenizer, revision, dtype, device, trust_remote_code, skip_too_long)
    jobs = jobs_for(rows, model, Likelihoods(joiner, pmi), store, options)
    return run(jobs, options, client=client)
