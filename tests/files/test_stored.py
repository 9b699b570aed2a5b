import json

import pytest

from batwise import BatwiseError
from batwise.files import stored

UPGRADES = {
    1: lambda old: {**old, "seconds": old["minutes"] * 60},
    3: lambda old: {**old, "seconds": [old["seconds"]]},
}


@pytest.mark.parametrize(
    ("version", "body"),
    [(1, {"minutes": 2}), (2, {"seconds": 120}), (3, {"seconds": 120}), (4, {"seconds": [120]})],
)
def test_a_document_goes_through_each_later_upgrade_in_turn(tmp_path, version, body):
    stored.save(tmp_path / "a.json", "thing", version, body)
    with stored.loading(tmp_path / "a.json", "thing", 4, UPGRADES) as document:
        assert (document["seconds"], document["version"]) == ([120], version)


def test_a_field_that_an_upgrade_misses_is_damage(tmp_path):
    stored.save(tmp_path / "a.json", "thing", 1, {})
    refusal = pytest.raises(BatwiseError, match="damaged thing file: 'minutes' is missing")
    with refusal, stored.loading(tmp_path / "a.json", "thing", 4, UPGRADES):
        pass


@pytest.mark.parametrize("number", ["1e308", "-1e999", "NaN", "Infinity", "1" + "0" * 400])
def test_a_huge_number_is_damage_at_any_depth(tmp_path, number):
    text = json.dumps({"format": "batwise-thing", "version": 1, "a": [{"b": [0, "X"]}]})
    (tmp_path / "a.json").write_text(text.replace('"X"', number))
    refusal = pytest.raises(BatwiseError, match=r"a\.json: damaged thing file: it holds a number")
    with refusal, stored.loading(tmp_path / "a.json", "thing", 1):
        pass


def test_the_record_of_a_users_options_may_hold_any_number(tmp_path):
    stored.save(tmp_path / "a.json", "thing", 1, {"settings": {"guard": 1e300}})
    with stored.loading(tmp_path / "a.json", "thing", 1) as document:
        assert document["settings"] == {"guard": 1e300}
