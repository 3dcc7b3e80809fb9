"""The mistakes that users make get a short message. Our own bugs keep their traceback."""

import pytest

import statebench_nb as sb
from statebench_nb.analysis import tables


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: sb.score(sb.MODELS[0], rows), "Give a DataFrame or a Dataset; not this str"),
        (lambda rows: sb.score(rows, "./no/such/folder"), "neither a folder nor a Hub name"),
        (lambda rows: sb.accuracy(rows), "no column model"),
        (lambda rows: sb.plot.accuracy(sb.stored("published")), "no column n"),
        (lambda rows: sb.sample(rows, every=0), "every is a whole number, at least 1"),
        (lambda rows: sb.ask(rows, shots=-1), "shots is a whole number"),
        (lambda rows: sb.render(rows, "rular"), "Unknown format"),
        (lambda rows: sb.Study(sb.MODELS, names={}), "There is no option names"),
        (lambda rows: sb.export(rows, "../up"), "not a plain file name"),
        (lambda rows: sb.export([1], "t"), "Export one table"),
    ],
)
def test_a_mistake_is_one_line(sample, call, message):
    with pytest.raises(sb.InputError, match=message) as mistake:
        call(sample)
    assert len(mistake.value._render_traceback_()) == 1


def test_a_bug_of_ours_is_shown_whole(monkeypatch):
    monkeypatch.setattr(tables, "wilson", lambda *_: int("a bug"))
    with pytest.raises(ValueError) as bug:
        sb.accuracy(sb.stored("published"))
    assert not hasattr(bug.value, "_render_traceback_")
