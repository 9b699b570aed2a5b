import pandas as pd
import pytest

from batwise.errors import BatwiseError
from batwise.studies.placement import _answer, study_placement


def test_scattered_jobs_run_longer(batsim, tmp_path):
    table = study_placement(jobs=30, gap=2, cores=1, folder=tmp_path).set_index("placement")
    assert table["jobs"].tolist() == [30, 30, 30]
    for metric in "mean_runtime", "mean_locality":
        assert table[metric].idxmax() == "any"
    assert len(pd.read_csv(tmp_path / "seed0-cabinet" / "out_jobs.csv")) == 30
    assert "synthetic" in (tmp_path / "report.html").read_text()
    assert {file.name for file in tmp_path.glob("*.svg")} == {"schedules.svg", "histograms.svg"}


def test_no_placement_wins_where_jobs_were_killed():
    runs = {"seed": 0, "placement": ["any", "contiguous", "cabinet"], "rejected": 0}
    table = pd.DataFrame(runs | {"makespan": [9, 5, 5], "total_wait": [9, 5, 5], "killed": 0})
    assert _answer(table).endswith("here it does in 1 of 1 seed.")
    answer = _answer(table.assign(killed=[0, 7, 0]))
    assert answer.startswith("No placement is named") and "7 with contiguous" in answer
    assert "beats" not in answer


def test_without_batsim_it_gives_the_compose_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BatwiseError, match="batsim is not on PATH") as raised:
        study_placement(profile="smpi", seeds=5, folder=tmp_path)
    assert str(raised.value).splitlines()[-1].strip() == (
        "docker compose -f docker/compose.yaml run --rm study batwise study placement "
        "--profile smpi --seeds 5 --jobs 512 --gap 6 -o docker/results/placement"
    )
    assert not list(tmp_path.iterdir())
