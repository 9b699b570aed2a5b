import numpy as np

from batwise.prediction.events import ENDED, STARTED, SUBMITTED, events_of

# Job 0 ends as 1, 2 and 3 arrive. Job 1 starts and ends at once, 2 runs on, and 3 still waits.
TIMES = np.array([[0, 5, 5, 5], [0, 5, 5, np.nan], [5, 5, np.nan, np.nan]])
EXPECTED = [
    *[(0, SUBMITTED, 0), (0, STARTED, 0)],
    *[(5, ENDED, 0), (5, SUBMITTED, 1), (5, SUBMITTED, 2), (5, SUBMITTED, 3)],
    *[(5, STARTED, 1), (5, STARTED, 2), (5, ENDED, 1)],
]


def test_within_an_instant_jobs_end_then_arrive_then_start():
    assert events_of(*TIMES).tolist() == EXPECTED


def test_a_submission_knows_of_no_start_at_its_instant():
    assert events_of(*TIMES, now=5).tolist() == EXPECTED[:6]


def test_no_jobs_make_no_events():
    assert events_of(*TIMES[:, :0]).tolist() == []
