import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from checkup.planted_sites import FAULTY, HEALTHY, Planted, write_planted

from batwise import BatwiseError, check_site, what_if
from batwise.sites.checkup import checkup
from batwise.sites.checkup.follow_up import jobs_since
from batwise.sites.jobs.read import read_site

LATER = 1_800_000_000 + 7 * 86400


def test_the_cure_comes_first_with_its_lines(limited):
    first = limited[1]["findings"][0]
    assert first["change"] == "QOS=normal MaxJobsPerUser=12"
    assert first["lines"] == ["sacctmgr -i modify qos normal set MaxJobsPerUser=12"]
    assert first["undo"] == ["sacctmgr -i modify qos normal set MaxJobsPerUser=3"]
    assert (first["verdict"], first["wait_ratio"] < 0.2) == ("gain", True)
    assert limited[1]["answer"].startswith("Quadruple MaxJobsPerUser of QOS normal: the mean wait")


def test_what_if_gives_the_same_ratio(limited):
    first = limited[1]["findings"][0]
    table = what_if(limited[0], first["change"], repeats=8, cores=1).set_index("policy")
    assert table.loc[first["change"], "wait_ratio"] == pytest.approx(first["wait_ratio"])


def test_the_suggested_later_check_quotes_the_folder(limited, tmp_path, cli):
    shutil.copytree(limited[0], tmp_path / "my site; ls")
    said = cli("slurm", "checkup", "my site; ls", "--cores", 1).stdout
    assert "batwise slurm checkup --before 'my site; ls'\n" in said


def test_a_healthy_site_is_left_alone(tmp_path):
    result = check_site(write_planted(tmp_path, HEALTHY["usual"], days=2), cores=1)
    assert result["answer"].startswith("Change nothing")
    assert result["findings"] == []


def test_a_cure_that_only_the_earlier_jobs_need_is_not_advised(tmp_path):
    site = read_site(write_planted(tmp_path, FAULTY["user limit"], days=1.5))
    jobs, later = site.jobs, site.jobs.index >= 0.55 * len(site.jobs)
    jobs.loc[later, "user"] = [f"guest{n}" for n in range(later.sum())]  # whom no limit reaches
    jobs.loc[later, "wait"] = 0.0
    with pytest.warns(match="gets one share"):
        result = check_site(site, cores=1)
    assert result["findings"] == []
    assert [one["verdict"] for one in result["others"] if "MaxJobs" in one["change"]] == [
        "not on later jobs"
    ]


def test_a_model_that_misses_the_log_gives_facts_and_no_advice(limited, tmp_path, cli):
    site = shutil.copytree(limited[0], tmp_path / "site")
    (site / "qos.txt").write_text("Name|MaxJobsPU\nnormal|1\n")
    result = json.loads(cli("slurm", "checkup", site, "--json", "-o", tmp_path / "out").stdout)
    assert (result["trusted"], result["findings"], result["others"]) == (False, [], [])
    assert result["trust"].startswith("The model does not follow this cluster")
    page = (tmp_path / "out/report.html").read_text()
    assert "Who waits most" in page
    assert "sacctmgr" not in page


def test_the_later_check_allows_for_another_load(limited, tmp_path):
    cured = write_planted(tmp_path / "cured", Planted(qos="12|"), days=2, seed=2, begin=LATER)
    found = check_site(cured, before=limited[0], cores=1)["follow_up"]
    assert found["changed"] == ["sacctmgr -i modify qos normal set MaxJobsPerUser=12"]
    assert (found["verdict"], found["as_promised"]) == ("gain", True)
    assert found["promised_ratio"] == pytest.approx(limited[1]["findings"][0]["wait_ratio"])

    # Waits halve because there is less work, and the change has no part in it.
    idle = Planted(edits=(("bf_window=2880", "bf_window=4000"),), qos="3|", load=0.4)
    quiet = write_planted(tmp_path / "quiet", idle, days=2, seed=2, begin=LATER)
    found = check_site(quiet, before=limited[0], cores=1)["follow_up"]
    assert found["logged_mean_wait"] < 0.8 * found["logged_mean_wait_before"]
    assert (found["verdict"], round(found["wait_ratio"], 1)) == ("within noise", 1.0)


def test_the_later_check_needs_later_jobs(limited):
    with pytest.raises(BatwiseError, match="has 0 jobs from after the last one of limited"):
        check_site(limited[0], before=limited[0])


def test_the_later_jobs_are_those_that_the_earlier_snapshot_lacks(limited, tmp_path):
    whole = read_site(limited[0])
    assert len(jobs_since(whole.with_rows(slice(100)), whole).jobs) == len(whole.jobs) - 100
    again = read_site(write_planted(tmp_path, Planted(), days=0.5, begin=LATER - 6 * 86400))
    assert len(jobs_since(whole, again).jobs) == len(again.jobs)
    with pytest.raises(BatwiseError, match="is older than"):
        jobs_since(again, whole)


def test_an_anonymised_page_names_nobody_and_gives_the_same_figures(limited, tmp_path):
    result = check_site(limited[0], anonymise=True, folder=tmp_path, cores=1)
    assert result["findings"][0]["wait_ratio"] == limited[1]["findings"][0]["wait_ratio"]
    names = re.compile(r"\b(ann\d|lab\d|limited)")
    assert names.search((limited[2] / "report.html").read_text())
    for text in json.dumps(result), *(path.read_text() for path in tmp_path.iterdir()):
        assert not names.search(text)
    assert pd.read_csv(tmp_path / "by-account.csv")["account"].str.match(r"account\d").all()


def test_without_a_site_it_takes_a_snapshot_and_resumes_with_it(limited, tmp_path, monkeypatch):
    taken = []

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(
        checkup, "snapshot_site", lambda to: taken.append(shutil.copytree(limited[0], to))
    )
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkup, "write_page", interrupt)
        check_site(folder=tmp_path, cores=1)
    monkeypatch.setattr("batwise.sites.planning.trials._run", interrupt)
    result = check_site(folder=tmp_path, cores=1)
    assert taken == [Path(result["site"])]
    assert result["findings"] == limited[1]["findings"]
