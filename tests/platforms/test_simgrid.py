import json

import pytest

from batwise.errors import BatwiseError
from batwise.files import bundled
from batwise.platforms.design import make_platform
from batwise.platforms.machine import Machine
from batwise.platforms.simgrid import check_master, read_platform, write_platform


@pytest.fixture
def platform(tmp_path):
    def write(body):
        path = tmp_path / "platform.xml"
        path.write_text(f'\n<?xml version="1.0"?><platform><zone id="z">{body}</zone></platform>')
        return path

    return write


@pytest.mark.parametrize(
    "machine",
    [
        Machine(1),
        Machine(101),
        Machine(12, (0, 0, 1, 1, 1, 0, 2, 2, 2, 2, 2, 1)),
        Machine(3, None, (95.0, 95.0, 10.5), (190.7, 190.7, 20.0)),
    ],
)
def test_a_machine_reads_back_the_same(tmp_path, machine):
    write_platform(tmp_path / "platform.xml", machine)
    check_master(tmp_path / "platform.xml")
    assert read_platform(tmp_path / "platform.xml") == machine


def test_clusters_are_cabinets_and_hosts_go_in_string_order(platform):
    path = platform(
        '<cluster id="a" prefix="n" suffix=".x" radical="1-2, 3"/>'
        '<cluster id="b" prefix="n" suffix=".x" radical="10-11"/>'
        '<host id="master_host"/><host id="pfs"><prop id="role" value="storage"/></host>'
    )
    assert read_platform(path) == Machine(5, (0, 1, 1, 0, 0))  # n1, n10, n11, n2, n3


def test_a_cabinet_property_comes_before_the_cluster(platform):
    label = '<prop id="cabinet" value="east"/>'
    path = platform(
        f'<cluster id="a" prefix="a" radical="0">{label}</cluster><host id="b"/>'
        f'<zone id="inner">{label}<host id="c"/></zone>'
    )
    assert read_platform(path) == Machine(3, (0, 1, 0))


def test_power_is_that_of_the_hosts_first_state(platform):
    watts = '<prop id="wattage_per_state" value="95:120:190, 9:10"/>'
    path = platform(f'<host id="a">{watts}</host><host id="b" pstate="1">{watts}</host>')
    assert read_platform(path) == Machine(2, None, (95, 9), (190, 10))


def test_recorded_platforms(data):
    graphene = read_platform(data / "batsim/transcripts/graphene/platform.xml")
    assert graphene == read_platform(bundled.PLATFORMS / "graphene.xml")
    energy = read_platform(data / "batsim/transcripts/energy/platform.xml")
    assert energy == Machine(128, None, (95.0,) * 128, (190.738,) * 128)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<host", "not a SimGrid platform: .* line 1"),
        ('<host id="master_host"/>', "no compute host"),
        ('<host id="a"/><host id="a"/>', "two hosts are named a"),
        ('<cluster id="c" radical="7-3"/>', "cluster c: radical must look like"),
        ('<cluster id="c" radical="0-99999999999"/>', "at most 1,000,000 hosts"),
        ('<host id="a"><prop id="wattage_per_state" value="high"/></host>', "host a: wattage"),
    ],
)
def test_a_wrong_platform_is_named(platform, body, cause):
    with pytest.raises(BatwiseError, match=rf"platform\.xml: .*{cause}"):
        read_platform(platform(body))


def test_batsim_needs_one_master(platform):
    with pytest.raises(BatwiseError, match="no master host"):
        check_master(platform('<host id="a"/>'))
    two = '<host id="master_host"/><host id="a"><prop id="role" value="master"/></host>'
    with pytest.raises(BatwiseError, match="has 2"):
        check_master(platform(two))


def test_the_shipped_graphene_is_the_presets(cli, tmp_path):
    result = cli("platform", "--preset", "graphene", "-o", "g.xml", "--json")
    assert json.loads(result.stdout) == {"platform": "g.xml", "procs": 144, "cabinets": 4}
    assert (tmp_path / "g.xml").read_text() == (bundled.PLATFORMS / "graphene.xml").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give one of"),
        ({"procs": 4, "cabinets": [2, 2]}, "give one of"),
        ({"preset": "blue"}, "the only preset"),
        ({"cabinets": [2, 0]}, "none of them empty"),
        ({"procs": 10**12}, "1 to 999,999"),
        ({"procs": 4, "idle_watts": 95}, "give both"),
        ({"procs": 4, "speed": float("nan")}, "--speed must be above 0"),
    ],
)
def test_wrong_figures_write_nothing(tmp_path, options, cause):
    with pytest.raises(BatwiseError, match=cause):
        make_platform(tmp_path / "platform.xml", **options)
    assert not list(tmp_path.iterdir())
