import json

import pytest

from batwise.errors import BatwiseError, BatwiseWarning
from batwise.files import bundled
from batwise.platforms.design import make_platform
from batwise.platforms.machine import Machine, Switching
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
        Machine(3, None, (90.0,) * 3, (200.0,) * 3, Switching(5, 7.5, 100, 120, 130)),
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
    sleep = Switching(9.75, 6.09375, 100.99672131147543, 151.515625, 125.1743848996832, 0, 13)
    assert energy == Machine(128, None, (95.0,) * 128, (190.738,) * 128, sleep)


def sleeper(name, speeds="1Gf, 1e-9Mf, 0.5f, 0.01flops", sleep="1:2:3"):
    return (
        f'<host id="{name}" speed="{speeds}"><prop id="sleep_pstates" value="{sleep}"/>'
        '<prop id="wattage_per_state" value="50:80, 4:4, 55:60, 65:70"/></host>'
    )


def test_a_switch_lasts_one_flop_and_draws_its_states_busy_power(platform):
    machine = read_platform(platform(sleeper("a") + sleeper("b")))
    assert machine.switching == Switching(4, 2, 60, 100, 70, on_pstate=0, off_pstate=1)
    assert machine.with_power() == machine


def test_missing_power_figures_are_those_of_batsims_sample_hosts(platform):
    sample = Switching(9.75, 6.09375, 100.997, 151.515625, 125.174)
    assert Machine(1).with_power() == Machine(1, None, (95,), (190.738,), sample)
    unlike = read_platform(platform(sleeper("a") + sleeper("b", sleep="1:3:2")))
    with pytest.warns(BatwiseWarning, match="no sleep state in common"):
        assert unlike.with_power().switching.off_watts == pytest.approx(9.75 * 50 / 95)


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        (sleeper("b", "1Gf,1f,1f,1f,1f"), "host b has 5 speeds but wattages for 4"),
        (sleeper("master_host", "1Gf"), "host master_host has 1 speeds but wattages for 4"),
        (sleeper("b", sleep="1:2"), "the sleep_pstates of host b are not"),
        (sleeper("b", sleep="1:2:4"), "host b names a power state that it does not have"),
    ],
)
def test_power_figures_that_batsim_would_abort_on_are_left_out(platform, host, cause):
    with pytest.warns(BatwiseWarning, match=cause):
        machine = read_platform(platform(sleeper("a") + host))
    assert machine == Machine(machine.procs)


@pytest.mark.parametrize(
    ("names", "roles", "master"),
    [
        ("a b master_host0", {}, "master_host0"),
        ("a b Master", {}, "Master"),
        ("a master1 master_host", {}, "master_host"),
        ("a front master_host", {"front": "master"}, "front"),
        ("a b front disk", {"front": "master", "disk": "storage"}, "front"),
    ],
)
def test_the_master_runs_no_jobs(platform, names, roles, master):
    path = platform("".join(f'<host id="{name}"/>' for name in names.split()))
    assert check_master(path, roles) == master
    assert read_platform(path, roles).procs == 2


def test_a_master_that_is_not_there_is_named(platform):
    with pytest.raises(BatwiseError, match="no host named front"):
        read_platform(platform('<host id="a"/>'), {"front": "master"})


def test_the_command_writes_a_sleep_state(cli, tmp_path):
    cli("platform", "--procs", "2", "--on-seconds", "60", "--off-watts", "1", "-o", "p.xml")
    switching = read_platform(tmp_path / "p.xml").switching
    assert switching == Switching(off_watts=1, on_seconds=60)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<host", "not a SimGrid platform: .* line 1"),
        ('<host id="master_host"/>', "no compute host"),
        ('<host id="a"/><host id="a"/>', "two hosts are named a"),
        ('<host id="a" speed="fast"/>', "host a: speed must look like"),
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
