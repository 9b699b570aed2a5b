import json

import pytest

from batwise.errors import BatwiseError
from batwise.platforms.design import make_platform
from batwise.studies.energy import study_energy


@pytest.fixture
def log(tmp_path):
    """One host runs for 100 s, idles for 900 s, and is needed for another 100 s."""
    jobs = [
        {"id": number, "subtime": submit, "res": 1, "walltime": 200, "profile": "p"}
        for number, submit in enumerate([0, 1000])
    ]
    profiles = {"p": {"type": "delay", "delay": 100}}
    (tmp_path / "log.json").write_text(
        json.dumps({"nb_res": 1, "jobs": jobs, "profiles": profiles})
    )
    return tmp_path / "log.json"


def test_the_saving_and_its_cost_in_waiting(log, tmp_path):
    sleep = {"off_watts": 10, "off_seconds": 5, "on_seconds": 50}
    make_platform(tmp_path / "p.xml", procs=1, idle_watts=95, busy_watts=200, **sleep)
    options = {"timeouts": ["1m", 3600], "platform": tmp_path / "p.xml", "folder": tmp_path}
    table = study_energy(log, ["fcfs"], max_wait="1m", **options)
    asleep = 200 * 200 + 60 * 95 + 5 * 100.997 + 835 * 10 + 50 * 125.174
    assert table["joules"].tolist() == pytest.approx([125_500, asleep, 125_500])
    assert table["max_wait"].tolist() == [0, 50, 0]
    assert "least is used by fcfs, off after 1 minute: 51.5% less" in table.attrs["verdict"]
    assert "These figures are the platform" in (tmp_path / "report.html").read_text()
    assert {file.name for file in tmp_path.glob("*.svg")} == {"energy.svg", "policies.svg"}
    strict = study_energy(log, ["fcfs"], max_wait=30, **options)
    assert strict.attrs["verdict"].endswith("No run with a worst wait within 30 s uses less.")


def test_the_command_says_where_its_figures_are_not_the_machines(cli, log, tmp_path):
    result = cli("study", "energy", log.name, "--policy=saf", "--power-down=0", "-o", "o", "--json")
    assert [row["power_down"] for row in json.loads(result.stdout)] == [None, 0]
    assert "sample hosts, not this machine" in (tmp_path / "o" / "report.html").read_text()


def test_a_wrong_timeout_is_named(log, tmp_path):
    with pytest.raises(BatwiseError, match="a timeout"):
        study_energy(log, timeouts=["soon"], folder=tmp_path / "out")
    assert not (tmp_path / "out").exists()
