import pytest

from batwise.reports import gantt, gantt_boxes
from batwise.reports.comparison import Case
from batwise.reports.digest import Digest
from batwise.reports.figures import new_figure
from batwise.reports.gantt import draw_gantts
from batwise.reports.gantt_boxes import Gantt


def test_packing_keeps_every_box_and_skips_rejected_jobs(schedule_of):
    rows = [
        ("a", 1e9, 1e9 + 0.25, 1e9 + 70, [(0, 0), (2, 3)]),
        ("b", 1e9 + 1, None, None, []),
        ("b", 1e9 + 2, 1e9 + 70, 1e9 + 80.5, [(0, 3)]),
    ]
    boxes = Gantt.of(schedule_of("p", rows)).boxes()
    assert boxes.round(6).to_numpy().tolist() == [
        [0.25, 0.25, 70, 0, 1],
        [0.25, 0.25, 70, 2, 2],
        [68, 70, 80.5, 0, 4],
    ]


@pytest.mark.parametrize("limit", ["_MOST_JOBS", "_MOST_BOXES"])
def test_a_long_schedule_keeps_its_first_jobs(pair, monkeypatch, limit):
    monkeypatch.setattr(gantt_boxes, limit, 2)
    packed = Gantt.of(pair[0])
    assert (packed.jobs, packed.left_out, packed.boxes()["finish"].tolist()) == (2, 1, [1000, 1100])


def test_the_picture_shades_each_host_by_its_jobs_wait(pair):
    _, axes = new_figure()
    draw_gantts([axes], {"fcfs": Gantt.of(pair[0])})
    picture = axes.images[0].get_array()
    assert picture[:, [999, 1000, 1100]].T.tolist() == [[1, 1, 1, 1], [2, 2, 0, 2], [0, 2, 0, 2]]


def test_the_baseline_is_shown_however_little_room_the_page_has(pair, monkeypatch):
    monkeypatch.setattr(gantt, "_PAGE_BYTES", 1)
    fcfs, spt = (Digest.of(schedule, gantt=True) for schedule in pair)
    case = Case(workload="tiny", baseline="fcfs", digests={"fcfs": fcfs, "spt": spt, "saf": spt})
    section = gantt.gantt_section(case)
    assert "<option>spt</option>\n<option>fcfs</option>\n</select>" in section.widget
    assert "no room for saf" in section.text
