"""What `import batwise` offers is a promise."""

import re
from collections import deque
from pathlib import Path

import numpy as np
import pytest

import batwise
from batwise.files import bundled

SAMPLE = bundled.WORKLOADS / "sample-small.json"


def test_the_manual_lists_exactly_the_public_names():
    page = (Path(__file__).parents[1] / "docs/extend.md").read_text()
    cells = re.findall(r"^\|[^|]*\|([^|]*)\|[^|]*\|$", page, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(batwise.__all__)
    assert all(callable(getattr(batwise, name)) for name in batwise.__all__)


def test_one_thing_stands_for_a_list_of_one():
    assert batwise.train_kbj(str(SAMPLE)).content() == batwise.train_kbj([SAMPLE]).content()
    assert batwise.evaluate(SAMPLE, "fcfs", loads=2, cores=1)["load"].tolist() == [2]


@pytest.mark.parametrize("several", [np.array, deque, iter])
def test_any_collection_stands_for_a_list(several):
    table = batwise.evaluate(SAMPLE, "fcfs", loads=several([1, 2]), cores=1)
    assert table["load"].tolist() == [1, 2]


@pytest.mark.parametrize("function", ["train_kbj", "train_tuned", "study_jrpl"])
def test_no_log_at_all_is_refused(function):
    with pytest.raises(batwise.BatwiseError, match="at least one log"):
        getattr(batwise, function)([])
