"""Windows, network mounts and other kinds of column, simulated."""

import errno
import io
import os
import sys
from pathlib import Path

import pandas as pd
import pytest
import subjects

import statebench_nb as sb
from statebench_nb.cli.main import main


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_output_in_cp1252(tmp_path, monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", write_through=True))
    assert main(["run", sb.MODELS[0], "--out", str(tmp_path)]) == 0
    assert "−" in written.getvalue().decode() and (tmp_path / "flips.csv").exists()


def test_results_on_another_drive(tmp_path, monkeypatch, capsys):
    def no_way_there(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    paths = sb.export(pd.DataFrame({"x": [1]}), "t")
    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", no_way_there)
        sb.show.saved("t", paths)
    assert paths[0].as_uri() in capsys.readouterr().out


def test_a_csv_that_is_open_in_excel_leaves_no_mix(tmp_path, monkeypatch):
    def replace(source, target, replace=os.replace):
        if Path(target).suffix == ".csv":
            raise PermissionError(errno.EACCES, "being used by another process")
        replace(source, target)

    sb.export(pd.DataFrame({"x": [1]}), "t", folder=tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(OSError, match="close it"):
        sb.export(pd.DataFrame({"x": [2]}), "t", folder=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("call", ["os.utime", "os.chmod", "fcntl.flock"])
def test_a_mount_that_refuses(call, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(call, refuse)
    for x in (1, 2):
        sb.export(pd.DataFrame({"x": [x]}), "t", folder=tmp_path)
    assert sorted(path.read_text() for path in tmp_path.rglob("t.csv")) == ["x\n1\n", "x\n2\n"]


@pytest.mark.parametrize("change", ["nullable", "categorical"])
@pytest.mark.parametrize("tabulate", [sb.accuracy, sb.compare, sb.spread])
def test_a_result_with_other_kinds_of_column_is_exported_the_same(sample, tabulate, change):
    scores = sb.score(sample, sb.MODELS).assign(asked="plain")
    table = tabulate(scores)
    change = subjects.SHUFFLED[change]

    def exported(table):
        return [path.read_bytes() for path in sb.export(table, "t")]

    assert exported(change(table)) == exported(table) == exported(tabulate(change(scores)))
    plot = {sb.accuracy: sb.plot.accuracy, sb.compare: sb.plot.flips, sb.spread: sb.plot.spread}
    assert len(plot[tabulate](change(table)).rows) == len(table)
