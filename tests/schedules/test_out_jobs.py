import gzip
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

from batwise.errors import BatwiseError
from batwise.platforms.machine import Machine
from batwise.schedules.out_jobs import read_out_jobs, write_out_jobs
from batwise.schedules.schedule import Allocations, Schedule

SCHEDULE = Schedule(
    "log",
    "fcfs",
    Machine(8),
    pd.DataFrame(
        {
            "id": [1, 2, 3],
            "user": ["=1+1", "", 'a,"b"'],
            "submit": [0.0, 1.0, 2.5],
            "procs": [2, 9, 4],
            "walltime": [20.0, 20.0, 5.0],
            "start": [0.0, np.nan, 10.0],
            "finish": [10.0, np.nan, 15.0],
            "killed": [False, False, True],
        }
    ),
    Allocations(np.array([2, 2, 0]), np.array([0, 7, 0]), np.array([2, 7, 1])),
)
TEXT = (
    "job_id,workload_name,profile,submission_time,requested_number_of_resources,requested_time,"
    "success,final_state,starting_time,execution_time,finish_time,waiting_time,turnaround_time,"
    "stretch,allocated_resources,consumed_energy,metadata\n"
    "1,w0,delay,0.000000,2,20.000000,1,COMPLETED_SUCCESSFULLY,0.000000,10.000000,10.000000,"
    "0.000000,10.000000,1.000000,0-1,-1.000000,user==1+1\n"
    "2,w0,delay,1.000000,9,20.000000,0,REJECTED,,,,,,,,,\n"
    "3,w0,delay,2.500000,4,5.000000,0,COMPLETED_WALLTIME_REACHED,10.000000,5.000000,15.000000,"
    '7.500000,12.500000,2.500000,0-2 7,-1.000000,"user=a,""b"""\n'
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out_jobs.csv"


def test_batsims_columns(path):
    write_out_jobs(SCHEDULE, path)
    assert path.read_text() == TEXT


def test_an_id_is_never_a_formula(path):
    write_out_jobs(replace(SCHEDULE, jobs=SCHEDULE.jobs.assign(id=["=A1", "b", "c"])), path)
    assert path.read_text().splitlines()[1].startswith("'=A1,")


def as_a_spreadsheet_saves_it(text):
    return text.replace(",", ";").replace(".", ",").replace("a;", "a,").replace("\n", "\r\n")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        gzip.compress(TEXT.encode()),
        f"\ufeffMy run\n\n{TEXT}\n,,,\n".encode(),
        as_a_spreadsheet_saves_it(TEXT).encode(),
        TEXT.replace("job_id", "jobID").replace("_resources", "_processors").encode(),
    ],
    ids=["plain", "compressed", "title", "spreadsheet", "old names"],
)
def test_it_reads_back(path, content):
    path.write_bytes(content)
    schedule = read_out_jobs(path)
    pd.testing.assert_frame_equal(
        schedule.jobs[list(SCHEDULE.jobs)], SCHEDULE.jobs, check_dtype=False
    )
    assert [list(column) for column in schedule.allocations] == [[0, 2, 2], [0, 0, 7], [1, 2, 7]]
    assert schedule.machine == Machine(8)


def test_the_totals_beside_it_give_the_size_and_the_energy(path):
    path.write_text(TEXT)
    path.with_name("out_schedule.csv").write_text("consumed_joules,nb_computing_machines\n7.5,64\n")
    schedule = read_out_jobs(path)
    assert (schedule.machine.procs, schedule.joules) == (64, 7.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a Batsim jobs file"),
        (TEXT.splitlines()[0], "lists no jobs"),
        (TEXT.replace("finish_time", "end"), "no finish_time column"),
        (TEXT.replace("2.500000,4", "soon,4"), "line 4: submission_time is not a number"),
        (TEXT[:-70], "line 4: the job lacks a time"),
        (TEXT.replace("0-2 7", "0-2 x"), "line 4: allocated_resources must look like"),
        (TEXT.replace("0-2 7", "2-0 7"), "line 4: allocated_resources must rise"),
        (TEXT.replace("\n3,", "\n1,"), "line 4: the job is listed twice"),
    ],
)
def test_damage_is_named(path, text, cause):
    path.write_text(text)
    with pytest.raises(BatwiseError, match=cause):
        read_out_jobs(path)


@pytest.mark.parametrize(
    "recorded",
    [
        "runs/ties-1200/filler_jobs.csv",
        "transcripts/energy/out_jobs.csv",
        "transcripts/graphene/out_jobs.csv",
    ],
)
def test_batsims_own_files_survive_reading_and_writing(data, path, recorded):
    write_out_jobs(read_out_jobs(data / "batsim" / recorded), path)
    ours, theirs = (
        pd.read_csv(file).sort_values("job_id", ignore_index=True)
        for file in (path, data / "batsim" / recorded)
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_evalys_loads_and_plots_it(path):
    matplotlib.use("agg")
    jobset = pytest.importorskip("evalys.jobset")
    from matplotlib import pyplot

    write_out_jobs(SCHEDULE, path)
    jobs = jobset.JobSet.from_csv(path)
    assert jobs.df["proc_alloc"].tolist() == [2, 0, 4]
    assert jobs.utilisation["load"].max() == 4
    jobs.gantt()
    assert len(pyplot.gca().patches) == 3
    jobs.plot(with_details=True)
    pyplot.gcf().canvas.draw()
    pyplot.close("all")
