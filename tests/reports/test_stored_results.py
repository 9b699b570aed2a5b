"""Runs and campaigns of format version 2, made from `stored/v1/log.swf.gz` with one outage."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import batwise
from batwise.campaigns.run_cache import recall

V2 = Path(__file__).parents[1] / "stored/v2"


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("batwise.reports.page.render", lambda *_: b"")  # the slow part


@pytest.mark.parametrize("folder", ["run", "campaign"])
def test_they_are_reported_again_whole(folder, tmp_path):
    page = batwise.report(V2 / folder, tmp_path).read_text()
    row = pd.read_csv(tmp_path / "comparison.csv", index_col="policy").loc["saf (power-down 600 s)"]
    figures = row[["mean_wait", "interrupted", "killed", "logged_mean_wait"]].tolist()
    assert figures == pytest.approx([11338.826074, 1, 3, 19582.625])
    assert "with 1 outage" in page and "Grey hosts are away" in page


def test_a_finished_run_is_recalled():
    assert recall(V2 / "campaign", "finished").digest["mean_wait"] == 20443.05625


def test_a_campaign_is_drawn_again_in_its_own_folder(tmp_path):
    folder = shutil.copytree(V2 / "campaign", tmp_path / "campaign")
    assert "nothing beats saf" in batwise.report(folder, folder, baseline="saf").read_text()
    assert (folder / "comparison.json").read_bytes() == (
        V2 / "campaign/comparison.json"
    ).read_bytes()
