"""The dataset's loader, against the published layout filled with regenerated rows."""

import json

import pandas as pd
import pytest
import tiny
import yaml
from loopback import Hub, run_python

import statebench_nb as sb
from statebench_nb.problems.formats.wording import BUILT_IN
from statebench_nb.problems.hub import REPOSITORY, V1, V2


def layout(rows):
    """Shards by format and stratum, a card that lists them, and the format files."""
    files, configs = {}, {}
    strata = pd.cut(rows.token_length, [0, 2048, 4096, 8192], right=False, labels=False)
    rows = rows.drop(columns=["condition", "wording", "format_hash", "blind_chance"])
    rows = rows.assign(text="unwanted", query=[[0, 1]] * len(rows))
    rows = rows.sort_values("num_filler_lines").astype({"filler_distraction": object})
    rows["filler_distraction"] = rows.filler_distraction.where(rows.num_filler_lines > 0, None)
    for (name, stratum), group in rows.groupby(["formatter", strata]):
        split = "test__tokens_" + ["under_2k", "4k", "8k"][int(stratum)]
        stem, starts = f"data/{name}--r-trivial/{split}", range(0, len(group), 10)
        configs.setdefault(f"{name}--r-trivial", []).append(dict(split=split, path=f"{stem}-*"))
        for number, start in enumerate(starts):  # a shard with no filler has a column of null type
            shard = group[start : start + 10].to_parquet(index=False)
            files[f"{stem}-{number:05}-of-{len(starts):05}.parquet"] = shard
    listed = [dict(config_name=name, data_files=splits) for name, splits in configs.items()]
    files["README.md"] = f"---\n{yaml.safe_dump({'configs': listed})}---\n".encode()
    return files | {f"formats/{path.name}": path.read_bytes() for path in BUILT_IN.glob("*.yaml")}


@pytest.fixture(scope="module")
def v1(sample):
    too_long = sample[:3].assign(instance_id="long", token_length=[5000, 100, 100])
    return layout(pd.concat([sample, too_long], ignore_index=True))


@pytest.fixture
def hub(v1, sample):
    v2 = layout(sb.render(sample, "integer-code-modular").assign(token_length=100))
    with Hub({REPOSITORY: {V1: v1, V2: v2}}, {"main": V2}) as server:
        yield server


@pytest.fixture
def copy(v1, tmp_path):
    for name, content in v1.items():
        (tmp_path / "copy [v1]" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy [v1]" / name).write_bytes(content)
    return tmp_path / "copy [v1]"


def test_only_the_wanted_shards_are_fetched_and_then_no_network_is_needed(hub, v1, tmp_path):
    code = """
import statebench_nb as sb
rows = sb.load("hub", "ruler", strata="tokens_4k")
print(rows[["instance_id", "token_length", "dataset_revision", "source"]].to_json())
"""
    online = run_python(code, hub.url, tmp_path)
    rows = pd.DataFrame(json.loads(online))
    assert rows.token_length.between(2048, 4095).all()
    assert (set(rows.dataset_revision), set(rows.source)) == ({V1}, {"hub"})
    wanted = [name for name in v1 if name.startswith("data/ruler--r-trivial/test__tokens_4k")]
    assert sorted(hub.downloads) == sorted(["README.md", *wanted])
    hub.__exit__()
    assert run_python(code, hub.url, tmp_path) == online


def test_pool_wording_and_second_release_from_the_hub(hub, tmp_path):
    code = """
import statebench_nb as sb
sb.load("hub", "ruler", strata="tokens_4k")  # a part of the cache must not pass for the whole
pool = sb.load_pool("allenai/state-bench")
print(len(pool), sb.verify(pool).ok.sum(), "text" in pool)
print(*sb.render(pool, wording="hub").wording.unique())
print(*sb.load("hub", "integer-code-modular", strata=None).dataset_revision.unique())
for options in (dict(revision="main"), dict(family="periodic"), dict(revision="v9")):
    try:
        sb.load("hub", "ruler", **options)
    except ValueError as error:
        print(error)
"""
    said = run_python(code, hub.url, tmp_path).splitlines()
    assert said[:3] == ["228 228 False", "published", V2]
    assert "ruler is not in release v2" in said[3]
    assert "no config ruler--periodic. Its configs are" in said[4]
    assert "no revision v9" in said[5]
    assert not [name for name in hub.downloads if "tokens_8k" in name]


def test_an_unreachable_hub(hub, tmp_path):
    hub.__exit__()
    code = """
import time, statebench_nb as sb
time.sleep = lambda _: print("It waits to try again.")
try:
    sb.load_pool("hub")
except ConnectionError as error:
    print(error)
"""
    said = run_python(code, hub.url, tmp_path)
    assert "Cannot fetch allenai/state-bench" in said and "regenerated problems" in said
    assert "it does not answer" in said and "Error" not in said and "waits" not in said


@pytest.mark.parametrize("card", [True, False])
def test_a_copy_gives_the_same_rows(copy, sample, card):
    if not card:
        (copy / "README.md").unlink()
    keys, columns = ["instance_id", "formatter"], ["prefix", "choices", "correct_choice_index"]
    rows = sb.sample(sb.load_pool(copy), every=1)
    got, expected = (table.set_index(keys).sort_index()[columns] for table in (rows, sample))
    pd.testing.assert_frame_equal(got, expected)
    assert (rows.filler_distraction == "none").sum() == 72
    table = sb.accuracy(rows.assign(model="m", logliks=[[-1, -2, -3, -4, -5]] * 228))
    assert list(table.floor) == pytest.approx([sample.blind_chance.mean()] * 3)
    study = sb.Study(sb.MODELS, every=1, formats=["ruler", "integer-code"], source=copy)
    assert len(study.rows) == 152 and set(study.rows.source) == {"copy"}
    with pytest.raises(ValueError, match="published wording"):
        sb.render(rows, "status-lights")
    assert len(sb.render(rows, "status-lights", wording="built-in")) == 76


def test_faults_in_a_copy_are_named(copy):
    with pytest.raises(ValueError, match="has the strata"):
        sb.load(copy, strata="tokens_2k")
    shard = next(copy.glob("data/ruler*/*under_2k-00001*"))
    shard.write_bytes(b"version https://git-lfs")
    with pytest.raises(ValueError, match=f"{shard.name} is not a Parquet file"):
        sb.load_pool(copy)
    shard.unlink()
    with pytest.raises(FileNotFoundError, match="Shards of data/ruler"):
        sb.load_pool(copy)
    for shard in copy.glob("data/ruler*/*under_2k*"):  # the card still lists their stratum
        shard.unlink()
    with pytest.raises(FileNotFoundError, match="Shards of data/ruler"):
        sb.load_pool(copy)
    with pytest.raises(FileNotFoundError, match="not a copy"):
        sb.load_pool(copy / "formats")


def test_two_releases_are_not_pooled(copy, sample, tmp_path):
    second = sb.render(sample, ["integer-code-modular", "cube-painting"]).assign(token_length=100)
    first = layout(sb.render(sample, ["ruler", "cube-painting"]).assign(token_length=100))
    for folder, files in (("one", first), ("two", layout(second))):
        for name, content in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_bytes(content)
    halves = [
        sb.load(tmp_path / "one", "cube-painting")[:30],
        sb.load(tmp_path / "two", "cube-painting")[30:],
    ]
    table = sb.accuracy(pd.concat(halves).assign(model="m", logliks=[[-1, -2, -3, -4, -5]] * 76))
    assert table[["dataset_revision", "n"]].values.tolist() == [["v1", 30], ["v2", 46]]


def test_the_canonical_config_renders_into_any_format(copy, sample):
    problems = sample.drop_duplicates("instance_id")
    traces = problems[["instance_id", "source_example_id", "complexity", "final_state"]]
    (copy / "data/canonical").mkdir()
    traces.to_parquet(copy / "data/canonical/test-00000-of-00001.parquet", index=False)
    rows = sb.load(copy, "canonical")
    assert list(sb.render(rows, "status-lights").prefix) == list(
        sb.render(sample, "status-lights").prefix
    )
    with pytest.raises(ValueError, match="not one that the seeds give"):
        sb.render(rows.assign(instance_id="other"), "ruler")


def test_reading_a_copy_is_reported_to_no_counter(copy, monkeypatch):
    import datasets

    counted = []
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", True)
    monkeypatch.setattr(
        "datasets.load.increase_load_count",
        lambda _: counted.append(datasets.config.HF_UPDATE_DOWNLOAD_COUNTS),
    )
    sb.load(copy, "ruler")
    assert counted == [False] and datasets.config.HF_UPDATE_DOWNLOAD_COUNTS


def test_a_sample_keeps_its_counts_of_tokens_with_the_datasets_strata():
    rows = tiny.rows(2047, 2048, 4096, 9000)
    counted = sb.sample(rows, every=1, max_tokens=None, tokenizer=tiny.tokenizer())
    assert list(counted.token_length) == [2047, 2048, 4096, 9000]
    strata = ["tokens_under_2k", "tokens_4k", "tokens_8k", "tokens_16k"]
    assert list(counted.token_stratum) == strata
    graded = counted[::-1].assign(model="m", correct=True)
    assert list(sb.accuracy(graded, by="token_stratum").token_stratum) == strata
