import gzip
import pickle
from dataclasses import replace

import pytest
from sites.made_sites import TWO_NODES, job, made_site, write_site

from batwise import BatwiseError
from batwise.drivers.site.model import SiteModel
from batwise.sites import hostlists
from batwise.sites.configuration import parse_site, read_configuration
from batwise.sites.gaps import not_modelled
from batwise.sites.read import read_site
from batwise.sites.requests import Request, options_of, requests_of
from batwise.sites.site import Node, Reservation

CONFIG = "As of today\nSchedulerParameters = bf_window=600,bf_continue\nKillWait = 5 sec\n"
NODES = (
    "NodeName=a1 CoresPerSocket=4 CPUEfctv=14 CPUTot=16 AvailableFeatures=x,y Gres=gpu:t4:2(S:0-1) "
    "OS=Linux 6.1 RealMemory=900 Sockets=2 State=IDLE+DRAIN ThreadsPerCore=2 Weight=3 "
    "Reason=set Weight=9 [root@2026-01-01T00:00:00]\n"
)
SCONTROL = {
    "config.txt": CONFIG,
    "nodes.txt": NODES,
    "partitions.txt": "PartitionName=p QoS=N/A MaxTime=1-00:00:00 Nodes=a1 PriorityTier=2",
}


def test_scontrol_output_on_one_line_or_many():
    site = parse_site(SCONTROL)
    assert site.nodes == (
        Node("a1", 14, 1, 2, 4, 2, 900, 0, (("t4", 2),), ("x", "y"), 3, "IDLE+DRAIN"),
    )
    assert (site.partitions[0].max_time, site.partitions[0].tier) == (86400, 2)
    assert site.settings.value("BF_WINDOW") == 600
    assert site.settings.scheduler_parameters() == "bf_window=600,bf_continue"
    assert parse_site({**SCONTROL, "nodes.txt": NODES.replace(" ", "\n   ")}) == site
    assert site.describe() == "1 node, 14 CPUs, 2 GPUs in 1 partition"


def test_slurm_conf_as_people_write_it(tmp_path):
    conf = """# the cluster
    prioritYweightage = 5   # five
    NodeName=DEFAULT Sockets=2 CoresPerSocket=2
    Include /etc/slurm/nodes.conf
    NodeSet=fast Feature=ssd
    PartitionName=DEFAULT MaxTime=30
    PartitionName=p Nodes=fast,n9 \\
        Priority=7
    """
    write_site(tmp_path, conf.replace("\n", "\r\n"))
    (tmp_path / "nodes.conf").write_text(
        "NodeName=n10 Feature=ssd\nNodeName=n9\nNodeName=x State=FUTURE"
    )
    site = read_configuration(tmp_path)
    assert [(node.name, node.cpus) for node in site.nodes] == [("n9", 4), ("n10", 4)]
    (part,) = site.partitions
    assert (set(part.nodes), part.max_time, part.tier, part.job_factor) == (
        {"n9", "n10"},
        1800,
        7,
        7,
    )
    assert site.settings.value("PriorityWeightAge") == 5


def test_a_reservation_in_local_time_is_moved_to_the_databases_clock():
    present = "ReservationName=r StartTime=1970-01-02T09:00:00 EndTime=1970-01-02T10:00:00 Nodes=n1"
    past = "Name|TRES|TimeStart|TimeEnd\nr|cpu=4|86400|90000\nold|cpu=8|10|20"
    site = made_site(TWO_NODES, [job(0, 1)], reservations=present, past_reservations=past).site
    assert site.reservations == (
        Reservation("old", 10, 20, ("n1", "n2"), resources={"cpu": 8}),
        Reservation("r", 86400, 90000, ("n1",)),
    )


def test_only_this_clusters_associations_are_read():
    rows = "Cluster|Account|User|\nhere|a|ann|\nthere|b|bob|\n"
    site = made_site(f"ClusterName=Here\n{TWO_NODES}", [job(0, 1)], associations=rows).site
    assert [one.user for one in site.associations] == ["ann"]


def test_compressed_files_and_pickles(tmp_path):
    plain = read_site(write_site(tmp_path))
    for path in list(tmp_path.iterdir()):
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert (
        pickle.loads(pickle.dumps(read_site(tmp_path))).site.fingerprint()
        == plain.site.fingerprint()
    )
    assert pickle.loads(pickle.dumps(SiteModel(plain.site))).demand(Request(cpus=8)).options == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"nodes.txt": "error: no such host"}, "no line with NodeName="),
        ({"nodes.txt": NODES + NODES}, "NodeName=a1 is there twice"),
        (
            {"nodes.txt": "\nNodeName=a CPUTot=many"},
            "nodes.txt: line 2: CPUTot must be a whole number",
        ),
        (
            {"config.txt": "PriorityMaxAge = soon"},
            "config.txt: line 1: PriorityMaxAge must be minutes",
        ),
        ({"config.txt": ""}, "not the output of `scontrol show config`"),
        ({"qos.txt": "Name  Priority\nnormal  0"}, "qos.txt: no header .* sacctmgr -P"),
        ({"qos.txt": "Name|GrpTRES\nnormal|96"}, "qos.txt: line 2: GrpTRES must be a list such as"),
        ({"qos.txt": "Name|Priority|Flags|GrpTRES\nnormal|9"}, "qos.txt: line 2: 2 columns"),
        ({"partitions.txt": "PartitionName=p Nodes=a[1-"}, "line 1: a.1- is not a list of hosts"),
    ],
)
def test_a_bad_file_is_named(files, message):
    with pytest.raises(BatwiseError, match=message):
        parse_site(SCONTROL | files)


@pytest.mark.parametrize(
    "hosts", ["n[1-999999999999]", "a[1-9999]b[1-9999]", "n[" + "1-199999," * 500 + "1]"]
)
def test_too_many_hosts_are_refused(hosts):
    with pytest.raises(BatwiseError, match="limit of 200,000 nodes"):
        hostlists.expand(hosts)


def test_a_submit_line_is_read_up_to_its_script():
    line = "/bin/sbatch -N2 --exclusive -p a,b --mem 4G -H --nice -J x run.sh -n 5"
    assert options_of(line) == {
        "nodes": "2",
        "exclusive": "",
        "partition": "a,b",
        "mem": "4G",
        "-H": "",
        "nice": "",
        "-J": "x",
    }


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ({"procs": 4, "line": "-n 4"}, {"cpus": 4, "most_nodes": 0}),
        ({"procs": 4, "line": "-N 1-2 -n 2 -c 2"}, {"cpus": 4, "most_nodes": 2, "task_cpus": 2}),
        ({"procs": 4, "requested_memory": 4000 * 1024}, {"cpus": 4}),
        (
            {"procs": 2, "nodes": 2, "requested_memory": 600 * 1024},
            {"cpus": 2, "nodes": 2, "most_nodes": 2, "node_memory": 300},
        ),
        ({"procs": 4, "requested_procs": 1, "exclusive": True}, {"exclusive": True}),
        ({"procs": 2, "requested_procs": 1, "exclusive": True}, {}),  # only a core of two threads
        ({"line": "--nice=5 -C ib"}, {"nice": 5, "constraints": "ib"}),
        (
            {"line": "--reservation r --gpus=a100:2"},
            {"reservation": "r", "gpus": 2, "gpu_type": "a100"},
        ),
    ],
)
def test_a_request_from_accounting(logged, expected):
    made = made_site(
        TWO_NODES.replace("CPUs=4", "CoresPerSocket=2 ThreadsPerCore=2"), [job(0, 1, **logged)]
    )
    usual = {"user": "ann", "walltime": 60, "most_nodes": 1}
    assert requests_of(made.jobs, made.site)[1] == [Request(**usual | expected)]


def test_what_is_not_modelled_is_named_with_its_share_of_the_jobs():
    conf = f"""PreemptType=preempt/qos SchedulerParameters=bf_busy_nodes,bf_continue
    {TWO_NODES}PartitionName=shared Nodes=n1 OverSubscribe=FORCE:4"""
    jobs = [
        job(0, 1, licenses="ansys:1"),
        job(0, 1, queue="shared"),
        job(0, 1, line="--time-min=1"),
        job(0, 1, qos="paid"),
    ]
    made = made_site(conf, jobs, qos="Name|GrpTRESMins\nnormal|\npaid|cpu=1000")
    assert not_modelled(replace(made, dropped={"never started": 4})) == {
        "preemption": 1,
        "bf_busy_nodes": 1,
        "jobs left out: never started": 0.5,
        **dict.fromkeys(["licences", "OverSubscribe", "--time-min", "GrpTRESMins"], 0.25),
    }
    assert not_modelled(made_site(TWO_NODES, [job(0, 1)], qos="Name\nnormal")) == {}
