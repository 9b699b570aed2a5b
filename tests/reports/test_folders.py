import json
import re

import pandas as pd
import pytest

from batwise.errors import BatwiseError
from batwise.reports.folders import report
from batwise.reports.runs import read_run, write_run
from batwise.schedules.out_jobs import write_out_jobs


def answer_of(page):
    return re.search(r'<div id="answer">(.*?)</div>', page.read_text(), re.DOTALL)[1]


def test_batsims_own_output_is_compared(data, tmp_path, cli):
    result = cli("report", data / "batsim/runs/ties-1200")
    assert result.stdout == "batwise-report/report.html\n"
    table = pd.read_csv(tmp_path / "batwise-report/comparison.csv")
    assert table[["workload", "policy"]].to_numpy().tolist() == [
        ["ties-1200", "fcfs"],
        ["ties-1200", "filler"],
    ]
    # Batsim's own totals, in fcfs_schedule.csv.
    assert table.loc[0, ["mean_wait", "max_wait", "makespan"]].tolist() == [43.35, 290, 14280]
    assert "batwise report" in (tmp_path / "batwise-report/report.html").read_text()


def test_a_report_is_drawn_again_from_its_record_with_another_baseline(pair, tmp_path, monkeypatch):
    monkeypatch.setattr("batwise.reports.page.render", lambda *_: b"")  # the slow part
    for position, schedule in enumerate(pair):
        write_run(tmp_path / f"runs/{position}", schedule, [])
    assert "On tiny, spt does best" in answer_of(report(tmp_path / "runs", tmp_path / "first"))
    again = report(tmp_path / "first", tmp_path / "again", baseline="spt")
    assert "On tiny, nothing beats spt" in answer_of(again)
    with pytest.raises(BatwiseError, match="'saf' is not one of: fcfs; spt"):
        report(tmp_path / "first", tmp_path / "again", baseline="saf")


def test_schedules_of_other_jobs_are_not_compared(pair, schedule_of, tmp_path):
    write_out_jobs(pair[0], tmp_path / "a/out_jobs.csv")
    write_out_jobs(schedule_of("p", [("", 5, 5, 5, [(0, 0)])]), tmp_path / "b/out_jobs.csv")
    write_out_jobs(schedule_of("p", [("", 7, None, None, [])]), tmp_path / "c/out_jobs.csv")
    report([tmp_path / name for name in "abc"], tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/comparison.csv")
    assert table["baseline"].tolist() == table["workload"].tolist() == ["a", "b", "c"]
    assert table["jobs"].tolist() == [3, 1, 0]


def test_a_record_is_ignored_once_its_jobs_file_is_replaced(pair, tmp_path):
    write_run(tmp_path / "run", pair[0], [])
    assert read_run(tmp_path / "run/out_jobs.csv")[0].baseline == "fcfs"
    write_out_jobs(pair[1], tmp_path / "run/out_jobs.csv")
    assert read_run(tmp_path / "run/out_jobs.csv")[0].baseline == "run"


def _record(**fields):
    return json.dumps({"format": "batwise-comparison", "version": 1} | fields)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "", "neither comparison.json nor a jobs file"),
        ("report.html", "", "holds no schedules"),
        ("out_jobs.csv", "a,b\n", "not a Batsim jobs file"),
        ("comparison.json", "{", "not a batwise comparison file"),
        ("comparison.json", _record(version=9), "format version 9 is unknown"),
        ("comparison.json", _record(content={}, sha256="0"), "changed since it was written"),
    ],
)
def test_what_cannot_be_reported_is_told(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(BatwiseError, match=message):
        report(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
