"""Rows that are alike share a number, and text that repeats is read as any other."""

import numpy as np
import pandas as pd
import pytest

from batwise import BatwiseError, read_log
from batwise.workloads import source
from batwise.workloads.alike import numbered


def test_rows_are_numbered_as_they_appear_and_unknown_values_are_alike():
    sizes = pd.Series([np.nan, np.nan, 2, 2, np.nan, 2])
    names = pd.Series(["b", "b", "b", "a", "b", "b"], dtype="category")
    numbers, firsts = numbered([sizes, names])
    assert (numbers.tolist(), firsts.tolist()) == ([0, 0, 1, 2, 0, 1], [0, 2, 3])


@pytest.mark.parametrize("seed", range(5))
def test_the_numbers_are_those_of_a_groupby(seed):
    dice = np.random.default_rng(seed)
    table = pd.DataFrame(dice.choice([1, 2, np.nan], (60, 3)).repeat(dice.integers(1, 4, 60), 0))
    table[3] = dice.choice(["", "ann"], len(table), p=[0.9, 0.1])
    groups = table.groupby(list(table), sort=False, dropna=False).ngroup()
    assert numbered([table[name] for name in table])[0].tolist() == groups.tolist()


def _sacct(path, last_limit):
    rows = ["JobID|User|Submit|Start|End|Timelimit|AllocCPUS|SubmitLine"]
    for job in range(1, 30_001):
        times, user = "1800000000|1800000060|1800000660", "ann" if job < 29_000 else f"u{job}"
        rows.append(f"{job}|{user}|{times}|{last_limit if job == 30_000 else '20:00'}|4|sbatch a")
        rows.append(f"{job}.batch||{times}|of a step|4|")
    path.write_text("\n".join(rows))
    return path


def test_repeated_text_is_read_across_blocks_without_that_of_dropped_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 2**18)
    jobs = read_log(_sacct(tmp_path / "sacct.txt", "30:00")).jobs
    assert jobs["walltime"].value_counts().to_dict() == {1200: 29_999, 1800: 1}
    assert jobs["user"].iloc[[0, 28_998, -1]].tolist() == ["ann", "ann", "u30000"]
    assert jobs["submit_line"].cat.categories.tolist() == ["sbatch a"]
    with pytest.raises(BatwiseError, match="line 60000: Timelimit 'soon'"):
        read_log(_sacct(tmp_path / "sacct.txt", "soon"))


@pytest.mark.parametrize("order", [1, -1])
def test_files_whose_lines_repeat_and_differ_are_one_log(tmp_path, order):
    def export(name, lines, first):
        rows = [f"{first + n}_1|{first}|60|20:00|1|sbatch {line}" for n, line in enumerate(lines)]
        header = "JobID|Submit|Elapsed|Timelimit|AllocCPUS|SubmitLine"
        (tmp_path / name).write_text("\n".join([header, *rows]))
        return tmp_path / name

    files = [export("a", ["-a 0-9%2"] * 8, 100), export("b", ["-a 0-9%3", "--exclusive"], 200)]
    jobs = read_log(files[::order]).jobs[-3:]
    assert jobs["submit_line"].tolist() == [
        "sbatch -a 0-9%2",
        "sbatch -a 0-9%3",
        "sbatch --exclusive",
    ]
    assert jobs["array_throttle"].fillna(0).tolist() == [2, 3, 0]
    assert jobs["exclusive"].tolist() == [False, False, True]
