import gzip
import pickle
from zoneinfo import ZoneInfo

import pytest
from sites.made_sites import TWO_NODES, job, made_site, write_site

from batwise import BatwiseError, BatwiseWarning
from batwise.sites.config import hostlists
from batwise.sites.config.configuration import parse_site, read_configuration
from batwise.sites.config.site import Node, Reservation
from batwise.sites.jobs.read import read_site
from batwise.sites.jobs.requests import Request
from batwise.sites.model.model import SiteModel
from batwise.sites.model.run import run_site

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
        Node("a1", 14, 2, 2, 4, 2, 900, 0, (("t4", 2),), (), ("x", "y"), 3, "IDLE+DRAIN"),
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


def test_local_times_follow_the_zone_through_a_change_of_the_clocks(tmp_path):
    events = "NodeName|TimeStart|TimeEnd\nn1|2024-01-01T01:00:00|2024-07-01T02:00:00"
    site = read_configuration(write_site(tmp_path, events=events), ZoneInfo("Europe/Paris"))
    assert (site.outages[0].start, site.outages[0].end) == (1704067200, 1719792000)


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
    assert (
        pickle.loads(pickle.dumps(SiteModel(plain.site)))
        .admissions.submission(Request(cpus=8))
        .alternatives
        == 1
    )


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
        ({"qos.txt": "Name  Priority\nnormal  0"}, "qos.txt: no header .* the option -P"),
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


@pytest.mark.parametrize(
    ("line", "cpus"),
    [
        ("Sockets=2 CoresPerSocket=4 CoreSpecCount=2", 6),
        ("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0,1,4", 12),
        ("CPUs=8 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 Procs=4", 8),
        ("Boards=2 Sockets=2 CoresPerSocket=4", 8),
        ("CPUs=8 Sockets=2", 2),
        ("NodeAddr=a\\\n Sockets=2\\\n\tCoresPerSocket=4", 8),
    ],
)
def test_a_nodes_cpus_are_counted_as_slurm_counts_them(line, cpus):
    site = parse_site({"slurm.conf": f"NodeName=n {line}\nPartitionName=p Nodes=n,"})
    assert (site.cpus, site.partitions[0].nodes) == (cpus, ("n",))


def test_values_that_slurm_takes_are_taken():
    conf = "PriorityWeightTRES=GRES/gpu=-500,Mem=1e-3\nSchedulerParameters=bf_window=50400"
    made = made_site(f"{conf}{TWO_NODES}", [job(0, 1)])
    assert made.site.settings.value("PriorityWeightTRES") == {"gres/gpu": -500, "mem": 0.001}
    assert made.site.settings.value("bf_window") == 1440
    with pytest.warns(BatwiseWarning, match="bf_window=50400 is out of range"):
        run_site(made)


@pytest.mark.parametrize(
    ("conf", "message"),
    [
        ("SelectTypeParameters=CR_CORE_MEMROY", "did you mean CR_CORE_MEMORY"),
        ("NodeName=big CPUs=60000000", "line 1: CPUs must be a whole number from 0 to 65535"),
        ("NodeName=big Sockets=999 CoresPerSocket=999", "may have 65,535 CPUs"),
        ("NodeName=a[1-150000]\nNodeName=b[1-150000]", "line 2: .* limit of 200,000 nodes"),
        ("NodeName=a[1-999] CPUs=60000", "50,000,000 CPUs"),
        ("PriorityWeightAge=5 hours", "expected Key=value, not 'hours'"),
    ],
)
def test_a_conf_that_slurm_would_refuse_or_that_is_too_large(conf, message):
    with pytest.raises(BatwiseError, match=message):
        parse_site({"slurm.conf": conf + TWO_NODES})


@pytest.mark.parametrize("date", ["4 Jun 08:00", "Tomorr 08:00", "08:00:00"])
def test_a_date_without_a_year_is_refused(date):
    reservation = f"ReservationName=m StartTime={date} EndTime={date} Nodes=n1"
    with pytest.raises(BatwiseError, match=f"has no year.*'{date}'"):
        parse_site({"slurm.conf": TWO_NODES, "reservations.txt": reservation})


def test_files_that_are_cut_off_or_empty_are_named():
    cut = "AccountingStorageBackupHost = (null)\nPriorityMaxAge = 7-0\n"
    with pytest.raises(BatwiseError, match=r"config.txt is cut off after PriorityMaxAge"):
        parse_site(SCONTROL | {"config.txt": cut})
    lacking = {"qos.txt": "", "partitions.txt": "PartitionName=p Nodes=a[1-3]"}
    assert parse_site(SCONTROL | lacking).incomplete == (
        "the end of config.txt",
        "2 of the partitions' nodes, such as a2",
        "the rows of qos.txt",
    )


@pytest.mark.parametrize(
    ("shown", "whole", "others"),
    [
        ("Exclusive=NODE OverSubscribe=NO", "EXCLUSIVE", ()),
        ("Exclusive=NO OverSubscribe=NO", "NO", ()),
        ("Exclusive=USER OverSubscribe=NO", "NO", (("ExclusiveUser", "yes"),)),
    ],
)
def test_a_partition_as_slurm_26_05_shows_it(shown, whole, others):
    (part,) = parse_site(SCONTROL | {"partitions.txt": f"PartitionName=p {shown}"}).partitions
    assert (part.oversubscribe, part.unmodelled) == (whole, others)


@pytest.mark.parametrize("row", ["{},{},{}", '"{}";"{}";"{}"', "{}\t{}\t{}", '"{}"|"{}"|"{}"'])
def test_an_accounting_table_that_a_spreadsheet_saved(row):
    rows = [row.format("Name", "Priority", "MaxTRESPU"), row.format("high", 5, "cpu=8,node=2")]
    text = "\n".join(["Our QOS, by name", *rows]).replace(",cpu=8,node=2", ',"cpu=8,node=2"')
    (qos,) = parse_site({**SCONTROL, "qos.txt": text}).qos
    assert (qos.priority, qos.limits) == (5, {("user", "cpu"): 8, ("user", "node"): 2})
