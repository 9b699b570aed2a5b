"""What a job asked for, from its command line, the accounting and its script's other jobs."""

import gzip
import shutil

import numpy as np
import pytest
from sites.made_sites import TWO_NODES, job, made_site, starts

from batwise import read_site
from batwise.files import bundled
from batwise.sites.config.changes import changed
from batwise.sites.jobs.options import options_of
from batwise.sites.jobs.requests import Request, requests_of
from batwise.sites.model.model import SiteModel
from batwise.sites.model.run import SiteRuns, run_site
from batwise.slurm.snapshot.submit_lines import cutter

pytestmark = pytest.mark.filterwarnings("ignore::batwise.BatwiseWarning")
FOUR_NODES = TWO_NODES.replace("1-2", "1-4")


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("/bin/sbatch -N2 --mem 4G --nice run.sh -n 5", {"nodes": "2", "mem": "4G", "nice": ""}),
        (
            "sbatch --part a,b --cons=ib --arr 1-9",
            {"partition": "a,b", "constraint": "ib", "array": "1-9"},
        ),
        (
            "sbatch -HWN 2 --tasks-per-node=3",
            {"hold": "", "wait": "", "nodes": "2", "ntasks-per-node": "3"},
        ),
        ("srun -W 5 -n2 -n 3 --pty bash -c ls", {"wait": "5", "ntasks": "3", "pty": ""}),
        ("sbatch -J -x -c 2 --wrap sleep -n 9", {"job-name": "-x", "cpus-per-task": "2"}),
        ("sbatch --next-year=1 -- -N 2", {"next-year": "1"}),
    ],
)
def test_a_submit_line_is_read_as_slurm_reads_it(line, options):
    assert options_of(line) == options


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("/usr/bin/sbatch -p gpu -N2 job.sh -p secret -N 4", "sbatch -p gpu -N2"),
        ("sbatch --export=ALL,KEY=secret --part=gpu -o /secret/out", "sbatch --part=gpu"),
        ("sbatch --comment a -p secret --secret -t 5", "sbatch -t 5"),
        ("srun --gres=gpu:1 --spank=secret curl -u me:secret", "srun --gres=gpu:1 --spank="),
        ("sbatch -d afterok:7 --bb=secret --wrap curl -n 1234", "sbatch -d afterok:7 --bb="),
        ("secret -n 2", "sbatch -n 2"),
    ],
)
def test_a_snapshot_keeps_only_what_bears_on_scheduling(line, kept):
    cut = cutter(["PartitionName=gpu"])
    assert cut(line) == cut(kept) == kept


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ({"procs": 4, "line": "-n 4"}, {"cpus": 4, "most_nodes": 0}),
        ({"procs": 6}, {"cpus": 6, "most_nodes": 0}),
        ({"procs": 3, "nodes": 2, "requested_nodes": 1}, {"cpus": 3, "most_nodes": 0}),
        (
            {"procs": 4, "line": "-N 1-2 -n 2 -c 2 --use-min-nodes"},
            {"cpus": 4, "most_nodes": 2, "task_cpus": 2},
        ),
        ({"procs": 4, "requested_memory": 4000 * 1024}, {"cpus": 4}),
        (
            {"procs": 2, "nodes": 2, "requested_memory": 600 * 1024},
            {"cpus": 2, "nodes": 2, "most_nodes": 2, "node_memory": 300},
        ),
        (
            {
                "procs": 2,
                "nodes": 2,
                "requested_nodes": 1,
                "requested_memory": 1024,
                "held_memory": 2048,
            },
            {"cpus": 2, "most_nodes": 0, "node_memory": 1},
        ),
        ({"procs": 4, "requested_procs": 1, "exclusive": True}, {"exclusive": True}),
        ({"procs": 2, "requested_procs": 1, "exclusive": True}, {}),  # only a core of two threads
        ({"line": "--nice=5 -C ib"}, {"nice": 5, "constraints": "ib"}),
        ({"line": "-q high,low", "qos": "low"}, {"qos": "high,low"}),
        (
            {"line": "--reservation r --gpus=a100:2 --mem-per-gpu=1G --cpus-per-gpu=2"},
            {"reservation": "r", "gpus": 2, "gpu_type": "a100", "gpu_memory": 1024, "gpu_cpus": 2},
        ),
    ],
)
def test_a_request_from_accounting(logged, expected):
    made = made_site(
        TWO_NODES.replace("CPUs=4", "CoresPerSocket=2 ThreadsPerCore=2"), [job(0, 1, **logged)]
    )
    usual = {"user": "ann", "walltime": 60, "most_nodes": 1}
    assert [*requests_of(made.jobs, made.site).distinct] == [Request(**usual | expected)]


@pytest.mark.parametrize(
    ("line", "busy", "nodes"),
    [
        ("-N 2-8", 0, 4),
        ("-N 2-8", 1, 3),
        ("-N 2-3", 0, 3),
        ("-N 1-4 -n 2", 0, 2),
        ("-N 2-8 --use-min-nodes", 0, 2),
    ],
)
def test_a_range_of_nodes_takes_as_many_as_are_free(line, busy, nodes):
    jobs = [job(0, 10, 4)] * busy + [job(1, 10, 2, line=line)]
    last = run_site(made_site(FOUR_NODES, jobs)).jobs.iloc[-1]
    assert (last["start"], last["nodes"], last["procs"]) == (60, nodes, nodes)


def test_a_job_with_several_qos_runs_under_any():
    qos = "Name|MaxJobsPU\nhigh|1\nlow|1"
    assert starts(TWO_NODES, [job(0, 10, qos="high", line="--qos=high,low")] * 3, qos=qos) == [
        0,
        0,
        10,
    ]


@pytest.mark.parametrize(
    ("rule", "version", "runs"),
    [
        ("AllowAccounts=faculty", "23.11.1", True),
        ("AllowAccounts=faculty", "23.02.7", False),
        ("DenyAccounts=faculty", "23.11.1", False),
        ("DenyAccounts=faculty", "23.02.7", True),
    ],
)
def test_a_partitions_accounts_include_those_below_them(rule, version, runs):
    conf = f"SLURM_VERSION={version}\nSelectType=select/cons_tres{TWO_NODES}"
    accounts = "Account|User|ParentName\nfaculty||root\nlab||faculty\nlab|ann|"
    jobs = [job(0, 1, group="lab", queue="all"), job(0, 1, queue="other")]
    made = made_site(conf + "PartitionName=other Nodes=n1", jobs, associations=accounts)
    assert run_site(changed(made, f"PartitionName=all {rule}")).jobs["start"].notna()[0] == runs


@pytest.mark.parametrize(
    ("change", "at_once"),
    [
        ("bf_window=60", 2),
        ("DefCpuPerGPU=2", 4),
        ("PartitionName=p DefCpuPerGPU=8", 1),
        ("DefMemPerGPU=5000", 1),
    ],
)
def test_defaults_for_each_gpu(change, at_once):
    conf = "DefMemPerGPU=1000\nNodeName=g CPUs=8 RealMemory=8000 Gres=gpu:8\n"
    conf += "PartitionName=p Nodes=g Default=YES DefCpuPerGPU=4"
    jobs = [job(0, 10, 4, requested_procs=1, gpus=1, held_memory=1000 * 1024)] * 6
    assert (run_site(changed(made_site(conf, jobs), change)).jobs["start"] == 0).sum() == at_once


@pytest.mark.parametrize(("flag", "jobs"), [("", 2), ("MAX_TRES_GRES", 3), ("MAX_TRES", 6)])
def test_billing_under_each_flag(flag, jobs):
    """A job's CPU, memory and GPU each bill 2, of the 12 that its QOS allows."""
    conf = f"PriorityFlags={flag}\nAccountingStorageEnforce=limits\nDefMemPerCPU=1024\n"
    conf += "NodeName=g CPUs=8 RealMemory=9000 Gres=gpu:8\n"
    conf += "PartitionName=p Nodes=g Default=YES TRESBillingWeights=CPU=2,Mem=2G,GRES/gpu=2"
    found = starts(conf, [job(0, 10, gpus=1)] * 8, qos="Name|GrpTRES\nnormal|billing=12")
    assert found.count(0) == jobs


@pytest.mark.parametrize("name", ["sample-site", "mixed", "mixed-again", "mixed-steered"])
def test_options_in_scripts_give_the_waits_of_options_on_the_line(name, request, tmp_path):
    source = bundled.WORKLOADS / name
    if not source.exists():
        source = request.getfixturevalue("data") / "slurm/recorded" / name
    scripted = shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns("sacct*"))
    scripted.chmod(0o755)
    log = next(source.glob("sacct*"))
    header, *rows = (gzip.open if log.suffix == ".gz" else open)(log, "rt").read().splitlines()
    rows = [row.rpartition("|")[0] + "|sbatch job.sh" for row in rows]
    (scripted / "sacct.txt").write_text("\n".join([header, *rows]))

    def mean_wait(folder):
        runs = SiteRuns(read_site(folder))
        return np.mean([runs.run(seed=seed).waits() for seed in range(25)])

    assert mean_wait(scripted) == pytest.approx(mean_wait(source), rel=0.1)


def test_a_throttle_is_inferred_from_when_tasks_became_eligible(tmp_path):
    header = "JobID|User|Partition|Submit|Eligible|Start|End|Timelimit|ReqCPUS|State|SubmitLine"
    ready = [1_800_000_000 + 600 * (task // 3) for task in range(9)]
    rows = [
        f"7_{task}|ann|all|1800000000|{at}|{at}|{at + 600}|20:00|1|COMPLETED|sbatch job.sh"
        for task, at in enumerate(ready)
    ]
    (tmp_path / "sacct.txt").write_text("\n".join([header, *rows]))
    (tmp_path / "slurm.conf").write_text(TWO_NODES)
    assert (run_site(read_site(tmp_path)).jobs["start"] // 600).tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
        2,
        2,
        2,
    ]


def test_the_same_jobs_again_add_nothing_to_a_models_tables():
    made = made_site(TWO_NODES, [job(0, 1), job(0, 1, user="bob"), job(0, 2), job(0, 1, 2)])
    model = SiteModel(made.site)
    firsts = [
        model.submissions(jobs)["first_alternative"].tolist()
        for jobs in (made.jobs, made.jobs[::-1])
    ]
    assert firsts == [[0, 2, 0, 1], [1, 0, 2, 0]]
    assert len(model.tables().alternatives) == 3
