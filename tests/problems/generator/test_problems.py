"""The regenerated problems are the published ones, and can be shown in other ways."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb.problems.formats.wording import find_format
from statebench_nb.problems.generator.plan import planned_problems
from statebench_nb.problems.generator.regenerate import Problem


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def test_every_reference_vector(shared):
    vectors = pd.read_csv(shared / "statebench/vectors.csv", dtype=str, keep_default_na=False)
    wording = shared / "statebench/formats"
    forms = {name: find_format(name, wording) for name in vectors.format.unique()}
    for (source_id, family), group in vectors.groupby(["source_example_id", "family"]):
        problem = Problem(planned_problems()[source_id], family)
        for vector in group.itertuples():
            row = problem.row(forms[vector.format], problem.planned.filler, wording, "original")
            assert (row["example_id"], row["instance_id"]) == (
                vector.example_id,
                vector.instance_id,
            )
            assert " ".join(map(str, row["final_state"])) == vector.final_state
            assert "|".join(" ".join(map(str, s)) for s in problem.wrong) == vector.wrong_states
            assert vector.prefix_sha256_12 in ("", digest(row["prefix"]))
            assert vector.choices_sha256_12 in ("", digest("\n".join(row["choices"])))
            assert vector.correct_choice_index in ("", str(row["correct_choice_index"]))
    assert (vectors.prefix_sha256_12 != "").sum() > 200


def test_the_committed_digests():
    """From a separate implementation of Ai2's procedure. No wording enters them."""
    digests = pd.read_csv(Path(__file__).with_name("digests.csv"), dtype=str)
    assert len(digests) == 40
    for vector in digests.itertuples():
        problem = Problem(planned_problems()[vector.source_example_id], vector.family)
        states = "|".join(
            " ".join(map(str, s)) for s in (problem.trace.final_state, *problem.wrong)
        )
        assert (problem.instance_id, digest(states)) == (vector.instance_id, vector.states)


def test_the_funnel(pool, sample):
    assert list(sb.funnel(pool).problems) == [1590, 1590, 80, 76]
    assert (len(pool), len(sample)) == (4770, 228)
    problems = sample.drop_duplicates("instance_id")
    assert (problems.num_filler_lines == 0).sum() == 24
    assert (problems.num_assignments.min(), problems.num_assignments.max()) == (11, 145)


def test_the_sample_is_the_write_ups(shared, sample):
    expected = pd.read_csv(shared / "statebench/sample_scores.csv", dtype={"instance_id": str})
    assert set(sample.instance_id) == set(expected.instance_id)


def test_sample_parameters(pool, sample):
    assert sb.sample(pool, max_tokens=None).instance_id.nunique() == 80
    assert not set(sb.sample(pool, start=10).instance_id) & set(sample.instance_id)
    assert set(sb.sample(pool.sample(frac=1, random_state=0)).instance_id) == set(
        sample.instance_id
    )
    longest = sample.token_length.max()
    assert len(sb.sample(pool, max_tokens=longest)) == 228
    assert len(sb.sample(pool, max_tokens=longest - 1)) < 228
    assert sb.funnel(pool.iloc[1:]).problems[1] == 1589


def test_a_cap_needs_lengths_or_a_tokenizer(sample, tiny_folder):
    rows = sb.render(sample)
    with pytest.raises(ValueError, match="tokenizer=.*max_tokens=None"):
        sb.sample(rows)
    kept = sb.sample(rows, every=1, max_tokens=2500, tokenizer=tiny_folder)
    longest = rows.prefix.str.len().groupby(rows.instance_id).max()
    assert set(kept.instance_id) == set(longest.index[longest <= 2500])


def test_long_problems_are_made_only_when_asked_for():
    assert sb.generate("integer-code", max_assignments=20).num_assignments.max() <= 20
    source = next(s for s in planned_problems().values() if s.extra_assignments == 64000)
    seed = dict(source_example_id=source.id, complexity="periodic", formatter="integer-code")
    rows = sb.render(pd.DataFrame([seed]), filler=None)
    assert rows.prefix[0].count("<-") == source.num_assignments
    assert sb.verify(rows).ok.all()


def test_render_keeps_what_is_not_named(sample):
    pd.testing.assert_frame_equal(sb.render(sample), sample.drop(columns="token_length"))
    changed = sb.render(sb.render(sample, filler=("hard", 0.5)), "status-lights", "periodic")
    assert set(changed.source_instance_id) == set(sample.source_instance_id)
    assert set(changed.condition) == {"hard filler 0.5"}
    assert (changed.num_filler_lines >= changed.num_assignments).all()


@pytest.mark.parametrize("name", sb.FORMATS)
def test_a_variant_without_changes_gives_identical_prompts(sample, name):
    columns = ["prefix", "choices", "correct_choice_index"]
    same = sb.render(sample, sb.variant(name, "copy"))
    pd.testing.assert_frame_equal(same[columns], sb.render(sample, name)[columns])


@pytest.mark.filterwarnings("ignore:The variant")
def test_a_variant_changes_only_what_it_names(sample):
    base = sb.render(sample, "integer-code")
    changed = sb.render(
        sample, sb.variant("integer-code", "v", assign_constant="$target := $value;")
    )
    assert list(changed.prefix.str.replace(":=", "<-")) == list(base.prefix)
    assert list(changed.choices) == list(base.choices)
    assert (changed.prefix != base.prefix).all()


def test_wordings_differ_in_prose_alone(shared, sample):
    formats = ["spreadsheet-cells", "integer-code"]
    ours = sb.render(sample, formats)
    theirs = sb.render(sample, formats, wording=shared / "statebench/formats")
    assert set(theirs.wording) == {"published"}
    assert list(ours.choices) == list(theirs.choices)
    a, b = (rows.prefix.str.partition("\n\n") for rows in (ours, theirs))
    assert (a[0] != b[0]).all() and (a[2] == b[2]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(formats="rulr"), "Unknown format 'rulr'"),
        (dict(family="trivial"), "Unknown family"),
        (dict(family="solvable"), "needs a -modular format"),
        (dict(filler=("hard", 1.0)), "proportion above 0"),
        (dict(formats=["ruler", "ruler"]), "Two formats are called"),
        (dict(wording="no/such/folder"), "There is no no/such/folder"),
    ],
)
def test_mistakes_are_named(sample, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        sb.render(sample, **options)


def test_a_larger_size_holds_the_smaller(pool, sample):
    ten, usual, more = (set(sb.sample(pool, size=n).instance_id) for n in (10, 76, 200))
    assert ten < usual < more
    assert (len(ten), usual, len(more)) == (10, set(sample.instance_id), 200)


RESTARTED = """
import sys, pandas as pd, statebench_nb as sb
rows = pd.read_parquet(sys.argv[1])
print(sb.render(rows, filler=None).prefix.str.contains("In cell A1 put").all())
print(sb.verify(rows).ok.all())
"""


def test_rows_carry_their_format_through_a_file_and_a_restart(sample, tmp_path):
    own = sb.variant(
        "spreadsheet-cells", "spreadsheet-cells", assign_constant="In $target put $value."
    )
    with pytest.warns(UserWarning, match="keeps the base's hard filler"):
        rows = sb.render(sample[:30], own)
    rows.to_parquet(tmp_path / "rows.parquet")
    command = [sys.executable, "-c", RESTARTED, tmp_path / "rows.parquet"]
    assert subprocess.check_output(command, text=True).split() == ["True", "True"]

    released = rows.drop(columns="format_spec")  # as release 0.1 saved them
    with pytest.raises(ValueError, match="format_hash.*as formats="):
        sb.render(released, filler=None)
    assert sb.verify(released, own).ok.all()
    assert sb.render(released, own, filler=None).prefix.equals(sb.render(rows, filler=None).prefix)


def test_a_format_that_cannot_be_read_back_is_named(sample):
    rows = sb.render(
        sample[:3], sb.variant("integer-code", "v", state_assertion="$variable$value"), filler=None
    )
    with pytest.raises(ValueError, match="cannot be read back.* as v: "):
        sb.Study("never/loaded").watch(rows)
