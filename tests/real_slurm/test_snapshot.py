"""`slurm snapshot`, as an ordinary user of a cluster that refuses long queries."""

import gzip
import json
import os
import re
import shlex

import pytest
from real_slurm.private_slurm import PrivateSlurm, eventually

from batwise.sites.jobs.gaps import not_modelled
from batwise.sites.jobs.read import read_site
from batwise.workloads.schema import column

pytestmark = pytest.mark.xdist_group("slurm")

_CONF = """\
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
AccountingStorageEnforce=associations,limits,qos
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
PriorityType=priority/multifactor
NodeName=c[1-3] CPUs=4 RealMemory=8000 Feature=intel
NodeName=g1 CPUs=4 RealMemory=8000 Feature=amd Gres=gpu:a100:2
PartitionName=main Nodes=c[1-3],g1 Default=YES MaxTime=60
PartitionName=curielab Nodes=c1 MaxTime=60 AllowAccounts=curielab
"""
_ACCOUNTING = """\
add account faculty
add account curielab Parent=faculty Fairshare=7
add user u21 Account=curielab
add user u22 Account=faculty
"""
_JOBS = (
    ("u21", "-p curielab,main -n 2 -t 5 -J 'radium|7\n8|x' --mail-user=hunter2"),
    ("u22", "-N 2 --exclusive -C 'intel|amd' -t 10 -J radium"),
    ("u22", "--gres=gpu:a100:2 -t 5 --comment '-p hunter2 '"),
    ("u21", "--array=0-2%2 -t 5"),
)


@pytest.fixture(scope="module")
def slurm(can_run_slurm):
    with PrivateSlurm(_CONF, _ACCOUNTING, slurmdbd_conf="MaxQueryTimeRange=2-0\n") as slurm:
        slurm.output("scontrol", "update", "NodeName=c3", "State=DOWN", "Reason=ask|Pierre")
        reservation = "ReservationName=curie-demo StartTime=now+1day Duration=60 Nodes=c2 Users=u21"
        slurm.output("scontrol", "create", "reservation", *reservation.split())
        for user, options in _JOBS:
            command = ("sbatch", *shlex.split(options), "job.sh", "-p", "hunter2", "-N", "4")
            slurm.output(*command, user=user, env={"RUNTIMES": "2"})
        ended = ("sacct", "--allusers", "-X", "--starttime=now-1hour", "--format=State")
        eventually(lambda: slurm.output(*ended).count("COMPLETED") == 6, "the jobs' records", 90)
        yield slurm


def test_an_ordinary_user_gets_a_folder_that_replays(slurm, batwise, commands_as, cli, tmp_path):
    too_long = slurm.run("sacct", "--starttime=now-7days", user="u22")
    assert "Too wide" in too_long.stderr
    site = tmp_path / "site"
    command = ("slurm", "snapshot", "-o", site, "--days", 7, "--json")
    said = slurm.output(*batwise, *command, env=commands_as("u22"))
    assert json.loads(said)["jobs"] == 6
    jobs = read_site(site).jobs
    assert jobs["procs"].tolist() == [2, 8, 1, 1, 1, 1]
    assert column(jobs, "constraints").tolist() == ["", "intel|amd", "", "", "", ""]
    assert column(jobs, "array_throttle").tolist()[3:] == [2, 2, 2]
    assert "|c3|" in (site / "events.txt").read_text()
    replayed = json.loads(cli("slurm", "replay", site, "--json").stdout)
    assert replayed["jobs"] == 6


def test_the_suggested_replay_quotes_the_folder(slurm, batwise):
    said = slurm.output(*batwise, "slurm", "snapshot", "-o", "my site; ls", "--days", 1)
    assert said.endswith("Next: batwise slurm replay 'my site; ls'\n")


def test_anonymising_leaves_no_name_and_the_same_site(slurm, batwise, tmp_path):
    plain, hidden = tmp_path / "plain", tmp_path / "hidden"
    script = (
        "import sys; from batwise.slurm.snapshot.saving import snapshot_site as save; "
        "save(sys.argv[1], days=1); save(sys.argv[2], days=1, anonymise=True)"
    )
    slurm.output(batwise[0], "-c", script, plain, hidden)
    private = ("u21", "u22", "curie", "faculty", "radium", "Pierre", "private")
    private += (str(slurm.home), "localhost", "127.0.0.1", "job.sh")
    texts = ["".join(file.read_text() for file in each.iterdir()) for each in (plain, hidden)]
    assert [word for word in private if word not in texts[0]] == []
    assert [word for word in private if word in texts[1]] == []
    assert "hunter2" not in texts[0] + texts[1]
    assert {path.stat().st_mode & 0o777 for path in (*plain.iterdir(), *hidden.iterdir())} == {
        0o600
    }
    assert [each.stat().st_mode & 0o777 for each in (plain, hidden)] == [0o700, 0o700]
    lines = [row.rpartition("|")[2] for row in (hidden / "sacct.txt").read_text().splitlines()]
    assert set(lines[1:]) == {
        "sbatch -p account1,main -n 2 -t 5",
        "sbatch -N 2 --exclusive -t 10",
        "sbatch --gres=gpu:a100:2 -t 5",
        "sbatch --array=0-2%2 -t 5",
    }
    assert re.search(
        r"\|account1\|\|\|7\|.*\|account2\|", (hidden / "associations.txt").read_text()
    )
    before, after = (read_site(each) for each in (plain, hidden))
    same = ["submit", "runtime", "walltime", "procs", "wait", "constraints", "gpus"]
    assert after.jobs[same].equals(before.jobs[same])
    assert after.jobs["user"].tolist() == ["user1", "user2", "user2", "user1", "user1", "user1"]
    assert after.site.cpus == before.site.cpus == 16


@pytest.mark.parametrize("options", [[], ["--anonymise"]])
def test_a_second_snapshot_adds_to_the_first(slurm, batwise, tmp_path, options):
    """Slurm has purged jobs 901 and 902, which an earlier release saved for all to read."""
    site, command = tmp_path / "site", (*batwise, "slurm", "snapshot", "--days", 1, *options, "-o")
    slurm.output(*command, site)
    before = read_site(site).jobs
    header, *rows = (site / "sacct.txt").read_text().splitlines()
    owner, line = ("user77", "sbatch") if options else ("u33", "sbatch -n 2 a.sh hunter2")
    cells = rows[0].split("|")[3:-1]
    purged = ["|".join([job, job, owner, *cells, line]) for job in ("901", "902")]
    with gzip.open(site / "sacct.txt.gz", "wt") as file:
        file.write("\n".join([header, *purged, *rows[1:-1], ""]))
    (site / "sacct.txt").unlink()
    site.chmod(0o755)
    assert json.loads(slurm.output(*command, site, "--json"))["jobs"] == 8
    after = read_site(site).jobs.set_index("id")
    assert after.loc[[901, 902], "user"].tolist() == [owner, owner]
    same = ["user", "group", "queue", "runtime"]
    assert after.loc[before["id"], same].equals(before.set_index("id")[same])
    assert "hunter2" not in gzip.decompress((site / "sacct.txt.gz").read_bytes()).decode()
    assert (site.stat().st_mode & 0o777, (site / "sacct.txt").exists()) == (0o700, False)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"sacct.txt.gz": ""}, ["--anonymise"], "holds a site, which is not anonymised"),
        ({"notes.txt": "u21"}, ["--anonymise"], "holds notes.txt, which is not anonymised"),
        ({"config.txt": "ClusterName = cluster\n"}, [], "is anonymised; add --anonymise"),
        ({"config.txt": "ClusterName  = other\n"}, [], "holds another cluster"),
        ({"sacct.txt": "JobID,User\n1,u21\n"}, [], "holds jobs that no snapshot wrote"),
    ],
)
def test_a_folder_that_cannot_be_added_to_is_left_alone(
    slurm, batwise, tmp_path, files, options, message
):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = slurm.run(*batwise, "slurm", "snapshot", "-o", tmp_path, *options)
    assert done.returncode and message in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_limits_that_sacctmgr_shows_only_on_request_are_named(slurm, batwise, tmp_path):
    limits = ["MaxJobsAccruePerUser=9", "MinPrioThresh=1", "LimitFactor=2"]
    slurm.output("sacctmgr", "--immediate", "modify", "qos", "normal", "set", *limits)
    slurm.output(*batwise, "slurm", "snapshot", "--days", 1, "-o", tmp_path)
    log = read_site(tmp_path)
    assert [not_modelled(log).get(name) for name in ("MinPrioThres", "LimitFactor")] == [1, 1]
    assert 9 in next(qos for qos in log.site.qos if qos.name == "normal").limits.values()


def test_a_host_without_slurm_is_told_so(cli, tmp_path):
    done = cli("slurm", "snapshot", "-o", "site", env={**os.environ, "PATH": ""})
    assert done.stderr == "error: scontrol is not on PATH; run this on a host of the cluster\n"
    assert not (tmp_path / "site").exists()
