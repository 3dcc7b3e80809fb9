"""The calls whose results each release left in `<commit>/store`, with the model in `model/`.

To add a release, run this file in a checkout of it: `python stored.py COMMIT`.
"""

import sys
from pathlib import Path

import pandas as pd

import statebench_nb as sb

HERE = Path(__file__).parent
ROWS = pd.DataFrame(
    dict(instance_id=f"p{n}", formatter="f", prefix="Say yes. " * n, choices=["yes", "no"])
    | dict(correct_choice_index=0)
    for n in (1, 2, 3)
)


def weights(model, tokenizer, places):
    """Some of its weights."""
    return pd.DataFrame({"weight": [model.lm_head.weight[at].item() for at in places]})


def calls(commit, model, store, url=None):
    found = {"scores": sb.score(ROWS, model, store=store)}
    if commit != "22772ae":
        chat, problem = sb.ask(ROWS, chat=True), sb.generate("integer-code", max_assignments=11)[:1]
        found["chat"] = sb.score(chat, model, store=store)
        found["answers"] = sb.answer(pd.concat([ROWS, chat]), model, store=store, max_new_tokens=6)
        found["recorded"] = sb.record(weights, model, [(0, 1), (2, 3)], store=store)
        found["tokens"] = sb.answer_tokens(sb.score(problem, model, store=store), store)
        found["served"] = sb.score(ROWS, url, store=store)
        found["served answers"] = sb.answer(chat, url, store=store, max_new_tokens=6)
    kept = ["logliks", "generated", "weight", "token"]
    return {name: table.filter(kept).to_json(orient="values") for name, table in found.items()}


if __name__ == "__main__":
    import json

    sys.path.append(str(HERE.parent))
    from stand_in import serving

    with serving() as server:
        results = calls(sys.argv[1], HERE / "model", HERE / sys.argv[1] / "store", server.url)
    (HERE / sys.argv[1] / "results.json").write_text(json.dumps(results, indent=1) + "\n")
