"""A user's rows and formats, as people really save them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statebench_nb as sb
from statebench_nb import rows as row_rules
from statebench_nb.problems.formats.wording import BUILT_IN
from statebench_nb.questions import files

ROWS = pd.DataFrame(
    dict(instance_id=id_, formatter=name, prefix=prefix, choices=choices, correct_choice_index=1)
    for id_, choices in [
        ("007", ["1.50", "é, or ü"]),
        ("1e5", ["a", "b", "NA"]),
        ("NA", ["x", "y"]),
    ]
    for name, prefix in [("long", ' Say "it";\n\nthen, stop: '), ("short", "null")]
)
CELLS = ROWS.assign(choices=ROWS.choices.map(json.dumps))
CSV = CELLS.to_csv(index=False)
LINES = ROWS.to_json(orient="records", lines=True)
HEADER, _, BODY = CSV.partition("\n")
SAVED = {
    "clean.csv": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "blank-lines.CSV": f"\n{HEADER}\n\n,,,,\n{BODY}\n \n",
    "semicolons.csv": CELLS.to_csv(index=False, sep=";"),
    "tabs.tsv": CELLS.to_csv(index=False, sep="\t"),
    "header.csv": HEADER.upper().replace(",", ", ") + "\n" + BODY,
    "spaces.csv": CELLS.to_csv(index=False, sep="|").replace("|", ", ").replace("_id", " ID"),
    "from-pandas.csv": ROWS.astype({"correct_choice_index": float}).to_csv(),
    "title.csv": "My results, 2026\n\n" + CSV,
    "sep.csv": "sep=;\n" + CELLS.to_csv(index=False, sep=";"),
    "numpy.csv": ROWS.assign(choices=ROWS.choices.map(np.array)).to_csv(),
    "clean.jsonl": LINES,
    "windows.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n").replace('"prefix"', '"Prefix"'),
    "bare-numbers.jsonl": LINES.replace('"1e5"', "1e5").replace('"1.50"', "1.50"),
    "clean.parquet": ROWS.to_parquet(),
}


def write(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", SAVED)
def test_saved_any_way_the_rows_are_the_same(tmp_path, name):
    pd.testing.assert_frame_equal(sb.load(write(tmp_path, name, SAVED[name]))[ROWS.columns], ROWS)


def test_names_match_however_their_accents_are_stored(tmp_path):
    path = write(tmp_path, "a.csv", CELLS[:2].assign(instance_id=["\u00e9", "e\u0301"]).to_csv())
    assert sb.load(path).instance_id.nunique() == 1


def test_a_prompt_longer_than_the_csv_modules_own_limit(tmp_path):
    path = write(tmp_path, "a.csv", CELLS.assign(prefix="x" * 200_000).to_csv())
    assert set(sb.load(path).prefix.str.len()) == {200_000}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_benchmarks_rows_survive_a_file(tmp_path, sample, suffix):
    saved = dict(
        csv=sample.to_csv(index=False),
        jsonl=sample.to_json(orient="records", lines=True),
        parquet=sample.to_parquet(),
    )
    rows = sb.sample(sb.load(write(tmp_path, f"a.{suffix}", saved[suffix])), every=1)
    pd.testing.assert_frame_equal(rows[ROWS.columns], sample[ROWS.columns])
    assert sb.verify(rows).ok.all()
    assert list(sb.render(rows).prefix) == list(sample.prefix)


def changed(**cells):
    table = CELLS.astype(object)
    table.loc[1, list(cells)] = list(cells.values())
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", changed(formatter="long"), "row 3: duplicate id 007 in long, as in row 2"),
        ("a.csv", changed(correct_choice_index=2), "row 3: .* is 2, not one of 0 to 1"),
        ("a.csv", changed(correct_choice_index="B"), "row 3: correct_choice_index is 'B'"),
        ("a.csv", changed(choices='["a", " "]'), "row 3: a choice is empty"),
        ("a.csv", changed(choices="a|b"), "row 3: choices is 'a|b'; write a whole list"),
        ("a.csv", changed(choices="['a' 'b', 'c']"), "row 3: .* write a whole list"),
        ("a.csv", changed(choices="['a' ... 'z']"), "row 3: .* write a whole list"),
        ("a.csv", changed(choices=r'["\theta", "x"]'), "row 3: .theta .* Double each backslash"),
        ("a.jsonl", LINES.replace('"x"', r'"\frac"'), "in JSON, .frac"),
        ("a.csv", changed(prefix=""), "row 3: prefix is empty"),
        ("a.csv", changed(instance_id=""), "row 3: instance_id is empty"),
        ("a.csv", CELLS.iloc[[0, 3]].to_csv(), "long, short have no problem in common"),
        ("a.csv", CSV + "8,short,a,b,[],0\n", "5 fields in line 8, saw 6"),
        ("a.csv", CSV + '8,short,"open', "unexpected end of data"),
        ("a.csv", CSV.replace("prefix", "prompt"), "no column prefix"),
        ("a.csv", CSV.replace("formatter", "Prefix"), "column prefix is given twice"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("a.jsonl", LINES + "{", "line 7: Expecting"),
        ("a.jsonl", LINES + "[1]", "line 7: each row must be one object"),
        ("a.jsonl", LINES.replace(":1}", ":true}"), "line 1: correct_choice_index is True"),
        ("a.csv", CSV + "8,short,a\n", "row 8: 3 cells under 5 columns"),
        ("a.parquet", CSV, "Parquet"),
        ("a.xls", CSV, "rows are read from .parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_faults_are_named(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        sb.load(write(tmp_path, name, content))


def test_limits(tmp_path, monkeypatch):
    with open(tmp_path / "big.csv", "wb") as sparse:
        sparse.truncate(files.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit of 2 GB"):
        sb.load(tmp_path / "big.csv")
    with pytest.raises(ValueError, match="the limit is 20,000,000"):
        sb.score(ROWS[:1].assign(prefix="x" * row_rules.MAX_PROMPT), "never/loaded")
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    packed = ROWS.assign(prefix="x" * 200_000).to_parquet(compression="zstd")
    assert len(packed) < 100_000
    with pytest.raises(ValueError, match="over the limit"):
        sb.load(write(tmp_path, "a.parquet", packed))


OWN = (BUILT_IN / "integer-code.yaml").read_text().replace("name: integer-code", "name: arrows")
OWN = OWN.replace('"$target <- $value;"', '"$value → $target;"')


def test_a_format_file_renders_verifies_and_scores(tmp_path, sample, tiny_folder):
    rows = sb.render(sample[:6], write(tmp_path, "a.yaml", OWN), "periodic")
    assert rows.prefix.str.contains("→").all() and sb.verify(rows).ok.all()
    assert sb.accuracy(sb.score(rows, tiny_folder)).formatter[0] == "arrows"
    windows = write(tmp_path, "b.yaml", "\ufeff" + OWN.replace("\n", "\r\n"))
    assert list(sb.render(sample[:6], windows, "periodic").prefix) == list(rows.prefix)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("assign_constant", "assign_const", "unknown key 'assign_const' in templates"),
        ("$value →", "$val →", r"unknown placeholder \$val in assign_constant"),
        ("$value →", "→", r"assign_constant lacks the placeholder \$value"),
        ("$value →", "$ $value →", "stray"),
        ("layout:", "name: again\nlayout:", "'name' is given twice"),
        ("a, b, c", "a, a, c", "'a' is listed twice"),
        ("  temporary_variable", "\ttemporary_variable", "line"),
    ],
)
def test_faults_in_a_format_are_named_with_the_file(tmp_path, sample, old, new, message):
    with pytest.raises(ValueError, match=f"a.yaml.*{message}"):
        sb.render(sample[:1], write(tmp_path, "a.yaml", OWN.replace(old, new)))


@pytest.mark.parametrize(
    ("cell", "choices"),
    [
        (r'["\\theta", "a\nb"]', [r"\theta", "a\nb"]),
        ("[1.50, 20, -3]", ["1.50", "20", "-3"]),
        ("['red' 'green'\n 'blue']", ["red", "green", "blue"]),
    ],
)
def test_lists_in_a_cell(tmp_path, cell, choices):
    assert sb.load(write(tmp_path, "a.csv", changed(choices=cell))).choices[1] == choices


@pytest.mark.parametrize("partition", [None, ["formatter"]])
def test_a_folder_of_parquet_parts(tmp_path, partition):
    folder = tmp_path / "rows [1]"
    folder.mkdir()
    for start in (0, 4):
        target = folder if partition else folder / f"part-{start}.parquet"
        ROWS[start : start + 4].to_parquet(target, partition_cols=partition, index=False)
    (folder / "_SUCCESS").touch()
    keys = ["instance_id", "formatter"]
    found, expected = (
        t[ROWS.columns].sort_values(keys, ignore_index=True) for t in (sb.load(folder), ROWS)
    )
    pd.testing.assert_frame_equal(found, expected)


TEXT = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc"]) | st.sampled_from("\\\"',;\n[] "),
    min_size=1,
).filter(str.strip)


@given(
    prefix=TEXT,
    choices=st.lists(TEXT, min_size=2, max_size=5),
    form=st.sampled_from(["json", "python", "numpy", "jsonl", "parquet"]),
)
def test_any_text_survives_a_file(tmp_path_factory, prefix, choices, form):
    rows = ROWS[:1].assign(prefix=prefix, choices=[choices])
    cell = {"json": json.dumps(choices), "numpy": np.array(choices, object)}.get(form, choices)
    name, content = "a.csv", rows.assign(choices=[cell]).to_csv(index=False)
    if form in ("jsonl", "parquet"):
        name, content = (
            f"a.{form}",
            rows.to_parquet() if form == "parquet" else json.dumps(rows.to_dict("records")[0]),
        )
    [found] = sb.load(write(tmp_path_factory.mktemp("rows"), name, content)).itertuples()
    assert (found.prefix, found.choices) == (prefix, choices)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_saved_scores_give_the_same_tables(tmp_path, sample, suffix):
    scores = sb.score(sample, sb.MODELS, pmi=True)
    getattr(scores, f"to_{suffix}")(path := tmp_path / f"scores.{suffix}")
    for rule in ("sum", "token", "char", "pmi"):
        pd.testing.assert_frame_equal(sb.accuracy(sb.load(path), rule), sb.accuracy(scores, rule))
    if suffix == "csv":
        with pytest.raises(ValueError, match="with `load`"):
            sb.accuracy(pd.read_csv(path))


def test_placeholders_for_the_facts_of_a_problem(sample):
    facts = "$num_variables of $num_values, $num_assignments steps, $complexity"
    form = sb.variant("integer-code", "v", task_description=facts, filler_easy="// $complexity")
    rows = sb.render(sample[:1], form, filler=("easy", 0.5))
    [row] = rows.itertuples()
    assert row.prefix.startswith(
        f"{row.num_variables} of 100, {row.num_assignments} steps, r-trivial"
    )
    assert sb.verify(rows).ok.all()
