"""How long a job will take: time a few of its rows, and scale by the arithmetic in the rest."""

from time import perf_counter
from typing import Any

from .local.architecture import text_config
from .job import Job
from .tokens import Encoded

_TRIAL_SECONDS, _TRIAL_ROWS = 8, 12  # the trial ends at whichever comes first


def time_left(job: Job) -> dict[str, Any]:
    """The rows, tokens and seconds that remain after the trial."""
    left = {key: row for key, (_, row) in job.pending.items()}
    seconds, started = 0.0, perf_counter()

    def trial(model: Any) -> None:
        from .local.scorer import Scorer

        nonlocal seconds
        scorer = Scorer(model)
        # From the median down: the first row also pays for the scorer's checks, and no later one.
        queue = sorted(left, key=lambda key: -left[key].length)[len(left) // 2 :]
        cost = {key: operations(model, row) for key, row in left.items()}

        def run(key: str) -> None:
            job.keep([(key, scorer.record(left.pop(key)))])

        run(queue[0])
        ready, done = perf_counter(), 0
        for key in queue[1:_TRIAL_ROWS] or list(left):
            run(key)
            done += cost[key]
            if perf_counter() - ready > _TRIAL_SECONDS:
                break
        if left:  # `score` will have to load the model again
            pace = (perf_counter() - ready) / done
            seconds = ready - started + pace * sum(cost[key] for key in left)

    if job.loader and left:
        job.loader.run(trial)
    return {"rows": len(left), "tokens": sum(row.size for row in left.values()), "seconds": seconds}


def operations(model: Any, row: Encoded) -> int:
    """Multiplications in the layers, in attention and in the logits; only their ratios matter."""
    from .local.passes import token_tree

    config, read = text_config(model.config), len(token_tree(row)[0])
    tokens, width = len(row.context) + read, model.get_input_embeddings().weight.shape[1]
    return (
        tokens * model.num_parameters(exclude_embeddings=True)
        + tokens**2 * width * getattr(config, "num_hidden_layers", 0)
        + read * width * config.vocab_size
    )
