"""A user's questions, and the formats that they are put in."""

import json

import pandas as pd
import pytest

import statebench_nb as sb

STEMS, LABELS = ["Who, then?", "What is $question {A}?"], [1, 3]
CHOICES = [["None", "NA", "007", "1.50"], ["x", "y, z", "", ""]]
CHOICES[1][2:] = ["null", "w"]
WIDE = pd.DataFrame([[q, *c, "ABCD"[i]] for q, c, i in zip(STEMS, CHOICES, LABELS, strict=True)])
WIDE.columns = ["question", *"ABCD", "answer"]
LISTED = pd.DataFrame(dict(question=STEMS, choices=CHOICES))
ARC = [
    dict(question=STEMS[0], choices=dict(text=CHOICES[0], label=list("ABCD")), answerKey="B"),
    dict(question=STEMS[1], choices=dict(text=CHOICES[1], label=list("1234")), answerKey="4"),
]
FILES = {
    "wide.csv": WIDE.to_csv(index=False),
    "mmlu.csv": WIDE.to_csv(index=False, header=False),
    "titled.csv": "Quiz\nsep=;\n" + WIDE.to_csv(index=False, sep=";"),
    "options.tsv": WIDE.rename(
        columns=dict(zip("ABCD", [f"Option {n}" for n in "1234"], strict=True))
    ).to_csv(sep="\t"),
    "texts.csv": LISTED.assign(answer=["NA", "w"]).to_csv(index=False),
    "arc.jsonl": "\n".join(map(json.dumps, ARC)),
}


def check(table):
    assert (list(table.question), list(table.choices)) == (STEMS, CHOICES)
    assert list(table.correct_choice_index) == LABELS


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    check(sb.questions(tmp_path / name))


def test_tables_and_datasets():
    check(sb.questions(WIDE))
    check(
        sb.questions(
            WIDE.rename(columns={"question": "Q", "answer": "key"}), "Q", list("ABCD"), "key"
        )
    )
    check(sb.questions(pytest.importorskip("datasets").Dataset.from_list(ARC)))


def test_real_files(shared):
    table = sb.questions(sorted((shared / "mmlu").glob("*_val.csv")))
    assert len(table) == table.instance_id.nunique() == 115
    assert (table.choices[1][3], table.correct_choice_index[0]) == ("2,3-dimethylbutane", 1)


@pytest.mark.parametrize(
    ("choices", "answers", "reading", "expected"),
    [
        (list("wxyz"), [1, 4], "number", [0, 3]),
        (list("wxyz"), [1, 3], "index", [1, 3]),
        (list("2031"), ["2", "0"], "text", [0, 1]),
        (["B", "A", "O"], ["A", "B"], "letter", [0, 1]),
    ],
)
def test_two_readings_are_never_guessed_between(choices, answers, reading, expected):
    table = LISTED.assign(choices=[choices] * 2, answer=answers)
    with pytest.raises(ValueError, match=f"answer_is='{reading}'"):
        sb.questions(table)
    assert list(sb.questions(table, answer_is=reading).correct_choice_index) == expected


def test_faults_name_their_line(tmp_path):
    (tmp_path / "q.csv").write_text(WIDE.assign(answer=["B", "E"]).to_csv(index=False))
    with pytest.raises(ValueError, match="q.csv: row 3: the answer 'E'"):
        sb.questions(tmp_path / "q.csv")
    with pytest.raises(ValueError, match="row 1: a choice is empty.*keep_default_na"):
        sb.questions(WIDE.assign(A=float("nan")))


def test_templates_and_users_text_that_looks_like_one():
    templates = {"cloze": "$topic: $question\n", "letters": "{question}\n$choices\nA:"}
    rows = sb.reformat(sb.questions(WIDE.assign(topic="t")), templates)
    assert (rows.prefix[1], rows.row_joiner[1], rows.choices[1]) == (
        f"t: {STEMS[1]}",
        "\n",
        CHOICES[1],
    )
    assert rows.prefix[3] == f"{STEMS[1]}\nA. x\nB. y, z\nC. null\nD. w\nA:"
    assert (rows.row_joiner[3], rows.choices[3]) == (" ", list("ABCD"))
    with pytest.raises(ValueError, match="unknown placeholder qestion"):
        sb.reformat(sb.questions(WIDE), ["$qestion"])


def test_the_grid_is_seeded_nested_and_whole():
    def formats(**options):
        return sb.reformat(sb.questions(WIDE)[:1], **options)

    assert (
        list(formats(size=5).prefix)
        == list(formats().prefix[:5])
        != list(formats(size=5, seed=1).prefix)
    )
    grid = formats(size=288)
    assert len({(r.prefix, r.row_joiner, *r.choices) for r in grid.itertuples()}) == 288
    assert set(formats().scored.value_counts()) == {8}
