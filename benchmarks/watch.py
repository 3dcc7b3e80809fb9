"""What a first answer costs, beside lm-eval."""

import tempfile

import pandas as pd
from commands import timed, timed_lm_eval

import statebench_nb as sb

MODEL, PAIR = sb.MODELS[0], ["ruler", "spreadsheet-cells"]
JOB = """
import resource, statebench_nb as sb
rows = sb.render(sb.sample(sb.load_pool()), {pair})
scores = sb.watch(rows, {model!r}, *{pair}, rule={rule!r}, store={store!r})
print(len(scores) // 2, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


QUICK_LOOK = """
import statebench_nb as sb
sheet = "spreadsheet-cells"
name_first = sb.variant(sheet, "name-first", assign_constant="In $target enter $value.")
short = sb.generate(["ruler", sheet, name_first], n=40, num_variables=4, num_assignments=9)
scores = sb.score(short, {model!r}, store={store!r})
print(sb.show.readable(sb.flips(scores, "ruler", sheet)).difference[0])
scores.to_parquet({store!r} + "/scores.parquet")
"""


def tokens(scores: pd.DataFrame) -> pd.Series:
    return scores.prompt_tokens + scores.choice_tokens.map(sum)


def lm_eval(rows: pd.DataFrame) -> float:
    """Seconds for the whole command. Logits at every position leave room for one row a batch."""
    with tempfile.TemporaryDirectory() as folder:
        sb.export_task(rows, "pair", folder, tokenizer=MODEL)
        return timed_lm_eval(MODEL, ["pair"], folder)


def main() -> None:
    sample = sb.sample(sb.load_pool())
    seconds = {}
    for rule in ("sum", "probability"):
        with tempfile.TemporaryDirectory() as empty:
            seconds[rule], said = timed(
                "-c", JOB.format(pair=PAIR, model=MODEL, rule=rule, store=empty)
            )
        problems, memory = said.split()[-2:]
        print(f"By {rule}: {problems} problems in {seconds[rule]:.0f} s, {float(memory):.2f} GB")
    with tempfile.TemporaryDirectory() as empty:
        seconds["quick look"], said = timed("-c", QUICK_LOOK.format(model=MODEL, store=empty))
        same_rows = lm_eval(pd.read_parquet(f"{empty}/scores.parquet"))
    print(f"Quick look: {said.strip()} in {seconds['quick look']:.0f} s; lm-eval {same_rows:.0f} s")
    # lm-eval runs the problem in the middle of each quarter by length, and its work is scaled up.
    full = sb.score(sb.render(sample, PAIR), MODEL)
    sizes = tokens(full).groupby(full.instance_id).sum().sort_values()
    some = sizes.iloc[[len(sizes) * k // 8 for k in (1, 3, 5, 7)]]
    start = lm_eval(full[:1].assign(prefix="A"))
    work = lm_eval(full[full.instance_id.isin(some.index)]) - start
    whole = start + work * sizes.sum() / some.sum()
    print(f"lm-eval: {start:.0f} s to start, {work:.0f} s for 4 problems, so {whole:.0f} s for all")
    print({rule: f"{whole / own:.0f} times sooner" for rule, own in seconds.items()})


if __name__ == "__main__":
    main()
