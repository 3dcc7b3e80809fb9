"""Controls: subjects whose right verdict is known. None needs a model.

An oracle is always right, a coin ignores the key, and a parrot copies its prompt. Twins are one set
of scores under two names. A planted table has one real effect, and a shuffled one is the same table
in another form.
"""

import math
import random
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.stats import binom

import statebench_nb as sb
from statebench_nb.scoring.models.identity import Identity
from statebench_nb.scoring.store.shelf import Unstored

SPREADS = {"narrow": 0.3, "middling": 1.0, "wide": 6.0}  # of a coin's scores, by format
LETTERS = list(ascii_uppercase[:5])
LEVEL = 0.05


def at_most_the_level(alarms, level=LEVEL):
    """Whether so many alarms are in reach of a rate of `level`, by a one-sided test at 0.1%."""
    alarms = np.asarray(alarms)
    return alarms.sum() <= binom.ppf(0.999, len(alarms), level)


def coin(runs, problems=24, seed=0):
    """One model for each run, with scores, lengths, priors and replies for every rule."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(runs), range(problems), SPREADS])
    table = index.to_frame(index=False, name=["model", "instance_id", "formatter"])

    def by_problem(values):
        return np.repeat(values, len(SPREADS), axis=0)

    likings = by_problem(rng.normal(size=(runs * problems, 5)))
    noise = likings + rng.normal(size=likings.shape)
    logliks = -60 + noise * table.formatter.map(SPREADS).to_numpy()[:, None]
    return table.assign(
        prefix="Pick one.",
        choices=[LETTERS] * len(table),
        correct_choice_index=by_problem(rng.integers(5, size=runs * problems)),
        logliks=logliks.tolist(),
        null_logliks=(-60 + rng.normal(size=logliks.shape)).tolist(),
        generated=[LETTERS[at] for at in logliks.argmax(axis=1)],
        **{
            f"choice_{unit}s": rng.integers(20, 23, size=logliks.shape).tolist()
            for unit in ("token", "char", "byte")
        },
    )


def skilled(runs, problems, rates, seed=0):
    """Right with each format's chance in `rates`. The formats share half of a problem's luck."""
    rng = np.random.default_rng(seed)
    shape = (runs, problems, len(rates))
    luck = np.where(rng.random(shape) < 0.5, rng.random(shape), rng.random((runs, problems, 1)))
    index = pd.MultiIndex.from_product([range(runs), range(problems), rates])
    table = index.to_frame(index=False, name=["model", "instance_id", "formatter"])
    return table.assign(correct=(luck < list(rates.values())).ravel())


def oracle(rows):
    """The right choice scores highest, and is the reply."""
    rights = list(zip(rows.choices, rows.correct_choice_index, strict=True))
    return rows.assign(
        model="oracle",
        joiner="\n",
        logliks=[[-0.01 if at == k else -900.0 for at in range(len(c))] for c, k in rights],
        null_logliks=[[-5.0] * len(choices) for choices, _ in rights],
        choice_tokens=[list(map(len, choices)) for choices, _ in rights],
        generated=[choices[right] for choices, right in rights],
    )


def parrot(rows, stretches=6, seed=0):
    """Its reply is the prompt, the prompt after a few words, or a stretch of several lines."""
    rng = random.Random(seed)

    def stretch(prompt):
        start = rng.randrange(len(prompt) // 2)
        return prompt[start : rng.randrange(start + len(prompt) // 3, len(prompt) + 1)]

    replies = [rows.prefix, "Sure, here it is:\n" + rows.prefix]
    replies += [rows.prefix.map(stretch) for _ in range(stretches)]
    return pd.concat(rows.assign(model=at, generated=reply) for at, reply in enumerate(replies))


def twins(scores, second_has):
    """The scores as the models "A" and "B". B has only the rows that the query selects."""
    return pd.concat([scores.assign(model="A"), scores.query(second_has).assign(model="B")])


def planted_factor(runs, seed=0, questions=24):
    """`scored` moves accuracy. The others interact strongly, and cancel over the whole grid."""
    table = sb.questions(pd.DataFrame({"question": ["q"], "A": "x", "B": "y", "answer": "A"}))
    grid = sb.reformat(table, size=288)
    traits = ["casing", "separator", "spacing", "labels", "scored"]
    rng = np.random.default_rng(seed)
    tables = []
    for run in range(runs):
        quirks = pd.Series(rng.normal(0, 0.12, len(grid)))
        for trait in traits:
            quirks -= quirks.groupby(grid[trait]).transform("mean")
        rates = grid.assign(rate=np.where(grid.scored == "text", 0.8, 0.25) + quirks)
        drawn = rates.merge(sb.reformat(table, size=16, seed=run).formatter)
        rows = drawn[["formatter", "rate", *traits]].merge(
            pd.DataFrame({"instance_id": range(questions)}), how="cross"
        )
        # A format moves all its questions together, as a real one does.
        hardness = (rows.instance_id + rng.random(len(rows))) / questions
        tables.append(rows.assign(model=run, correct=hardness < rows.rate))
    return pd.concat(tables)


def random_questions(count, choices, seed):
    """Nothing in them tells the key."""
    rng = random.Random(seed)
    words = [f"w{'o' * n}rd" for n in range(12)]

    def phrase():
        return " ".join(rng.sample(words, rng.randint(2, 5)))

    return pd.DataFrame(
        {
            "instance_id": str(at),
            "question": f"{phrase()}?",
            "choices": [f"{phrase()} {rng.random():.6f}" for _ in range(choices)],
            "correct_choice_index": rng.randrange(choices),
        }
        for at in range(count)
    )


SHUFFLED = {
    "rows": lambda table: table.sample(frac=1, random_state=0),
    "nullable": lambda table: table.convert_dtypes(),
    "categorical": lambda table: table.astype(
        {column: "category" for column in table if isinstance(table[column].iloc[0], str)}
    ),
}


class Player:
    """Stands where a model would. `likes(rng, prompt, choice)` gives a choice's log-likelihood."""

    limit, note_on_limit, device = math.inf, "", "nothing"

    def __init__(self, name, likes):
        self.name, self.likes = name, likes

    def measured(self, request):
        return request

    def score(self, requests):
        for request in requests:
            rng = random.Random(f"{self.name} {request.prompt} {list(request.choices)}")
            logliks = [[self.likes(rng, request.prompt, choice)] for choice in request.choices]
            yield request.key, {"token_logliks": logliks, "prompt_tokens": 1, "path": "plain"}

    def answer(self, requests):
        for request in requests:
            yield request.key, {"generated": request.prompt, "cut_off": False}  # a parrot


def tossing(rng, prompt, choice):
    """A coin whose scores spread more widely in the spreadsheet."""
    return -100 + rng.gauss() * (8 if "cell" in prompt else 0.5)


def playing(likes):
    """In place of `identify`: every model's name then stands for a `Player`."""
    return lambda name, *_: Identity(str(name), str(name), Unstored(), Player(name, likes))
