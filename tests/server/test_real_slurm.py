"""The plugins, the server and `wait predict` against a real Slurm."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from server import bad_servers
from server.private_slurm import PrivateSlurm, eventually, why_not

pytestmark = pytest.mark.xdist_group("slurm")

_PLUGINS = Path(__file__).parents[2] / "slurm"
_BATWISE = (sys.executable, "-m", "batwise")
_PREDICTION = re.compile(r"batwise: expected wait .* \(80% chance of .*\)")
_TOKEN = "a-token-for-tests"
_SITE = {
    "cli_filter": """function slurm_cli_pre_submit(options)
        if options["job-name"] == "banned" then return slurm.ERROR end
        options["partition"] = "debug"
        return slurm.SUCCESS
    end""",
    "job_submit": """function slurm_job_submit(job)
        if job.name == "banned" then return slurm.ERROR end
        job.partition = "debug"
        return slurm.SUCCESS
    end""",
}


@pytest.fixture(scope="module")
def slurm():
    if reason := why_not():
        pytest.skip(reason)
    # Not under pytest's own folder, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        home = Path(folder)
        home.chmod(0o755)
        shutil.copytree(_PLUGINS, home / "batwise")
        (home / "token").write_text(f"{_TOKEN}\n")
        shim = home / "spank_batwise.so"
        build = ["cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", shim]
        subprocess.run([*build, _PLUGINS / "spank_batwise.c"], check=True)
        (home / "plugstack.conf").write_text(f"optional {shim}\n")
        cluster = PrivateSlurm(home)
        try:
            cluster.boot()
            cluster.start("bad", sys.executable, bad_servers.__file__, home / "heard")
            cluster.start(
                "server",
                *(*_BATWISE, "wait", "serve", "--state", "state", "--poll", 1),
                *("--token-file", "token"),
            )
            eventually(lambda: "history: 0 of" in _health(cluster), "the first poll")
            _submit(cluster, "--array=1-110", "--time=5")
            eventually(lambda: "ok" in _health(cluster), "the first model")
            yield cluster
        finally:
            cluster.close()


def _health(slurm):
    return slurm.run("curl", "-s", "--noproxy", "*", "http://127.0.0.1:8642/health").stdout


def _submit(slurm, *options, script="true", user=None):
    return slurm.run("sbatch", "--parsable", "-o/dev/null", *options, "--wrap", script, user=user)


def _install(slurm, plugin, port=8642, deadline=10, site=""):
    settings = f"url = http://127.0.0.1:{port}\ntoken_file = {slurm.home}/token\n"
    (slurm.home / "batwise/batwise.conf").write_text(f"{settings}{plugin}_deadline = {deadline}\n")
    (slurm.home / "heard").write_text("")
    slurm.set_script(plugin, f'{site}\ndofile("{slurm.home}/batwise/{plugin}.lua")\n')


def _queries(slurm):
    return re.findall(r"GET /v1/wait\?(\S*)", (slurm.home / "heard").read_text())


def _all_jobs(slurm):
    return set(slurm.run("squeue", "--states=all", "--noheader", "--format=%A").stdout.split())


@pytest.fixture(params=["cli_filter", "job_submit"])
def plugin(request, slurm):
    yield request.param
    slurm.set_script(request.param)


@pytest.mark.parametrize("mark", ["--comment=predict-time", "--predict-time"])
def test_a_marked_job_gets_a_prediction_and_is_queued(slurm, plugin, mark):
    _install(slurm, plugin)
    done = _submit(slurm, mark, "--time=2:00:00", "--ntasks=4", user="nobody")
    assert _PREDICTION.search(done.stderr), done.stderr
    assert done.stdout.strip() in _all_jobs(slurm)


@pytest.mark.parametrize("mark", ["--comment=predict-time=only", "--predict-time=only"])
def test_predict_only_queues_nothing(slurm, plugin, mark):
    _install(slurm, plugin)
    before = _all_jobs(slurm)
    done = _submit(slurm, mark)
    assert _PREDICTION.search(done.stderr), done.stderr
    assert done.returncode == {"cli_filter": 0, "job_submit": 1}[plugin]
    _install(slurm, plugin, port=1)
    assert _submit(slurm, mark).returncode == 1
    assert _all_jobs(slurm) <= before


def test_a_marked_job_runs_its_steps_without_asking_again(slurm, plugin):
    _install(slurm, plugin, bad_servers.PORTS["polite"])
    output = slurm.home / f"{plugin}.out"
    _submit(slurm, "--predict-time", f"--output={output}", script="srun echo step; echo end")
    eventually(lambda: output.exists() and "end" in output.read_text(), "the job")
    assert (output.read_text(), len(_queries(slurm))) == ("step\nend\n", 1)


def test_a_mistyped_only_queues_nothing(slurm):
    done = _submit(slurm, "--predict-time=onyl")
    assert (done.stdout, 'takes no value but "only"' in done.stderr) == ("", True)


@pytest.mark.parametrize("fault", ["down", "hung", "trickling", "endless", "binary", "html"])
def test_a_job_is_accepted_whatever_the_server_does(slurm, plugin, fault):
    _install(slurm, plugin, bad_servers.PORTS.get(fault, 1), deadline=0.5)
    # The bad servers would take two minutes. Slurm's own limit on an answer is 10 s.
    submit = ("sbatch", "--parsable", "-o/dev/null", "--predict-time", "--wrap", "true")
    done = slurm.run("timeout", "8", *submit)
    assert done.stderr.endswith("batwise: no prediction: the server gave no answer\n")
    assert done.stdout.strip() in _all_jobs(slurm)


def test_the_controller_leaves_a_failed_server_alone(slurm):
    _install(slurm, "job_submit", bad_servers.PORTS["html"])
    said = [_submit(slurm, "--predict-time").stderr for _ in range(2)]
    slurm.set_script("job_submit")
    assert len(_queries(slurm)) == 1
    assert "try again in a minute" in said[1]


@pytest.mark.parametrize(
    ("options", "query"),
    [
        ("", "procs=1&user=root"),
        ("-n3 -c2 -t1-02:30 -pbatch", "procs=6&walltime=95400&user=root&queue=batch"),
        ("-N1 --ntasks-per-node=4 --mem=2G", "procs=4&memory=524288&user=root"),
        ("--mem-per-cpu=500 -Achem -tUNLIMITED", "procs=1&memory=512000&user=root&group=chem"),
        ("--array=1-3 -pdebug,batch -t0:20", "procs=1&walltime=60&user=root&queue=debug%2Cbatch"),
    ],
)
def test_the_request_is_sent_and_nothing_else(slurm, plugin, options, query):
    _install(slurm, plugin, bad_servers.PORTS["polite"])
    secrets = ("--job-name=secret", "--export=secret=1", "--comment=secret predict-time=only")
    done = _submit(slurm, *secrets, *options.split(), script="echo secret")
    assert "batwise: expected wait 100%s\n" in done.stderr
    assert _queries(slurm) == [query]
    assert "secret" not in (slurm.home / "heard").read_text()


def test_an_unmarked_job_makes_no_call(slurm, plugin):
    _install(slurm, plugin, bad_servers.PORTS["polite"])
    for options in [], ["--comment=do-not-predict-time"]:
        done = _submit(slurm, *options)
        assert (done.returncode, done.stderr) == (0, "")
    assert _queries(slurm) == []


def test_shell_characters_in_a_job_do_nothing(slurm, plugin):
    _install(slurm, plugin)
    mark = slurm.home / "made-by-a-shell"
    text = f"""'; touch {mark}; '"$(touch {mark})`touch {mark}`%s%n\\ &procs=999"""
    fields = (f"--account={text}", f"--job-name={text}", f"--comment=predict-time {text}")
    done = _submit(slurm, *fields)
    assert _PREDICTION.search(done.stderr), done.stderr
    assert done.stdout.strip() in _all_jobs(slurm)
    refused = _submit(slurm, "--predict-time=only", f"--partition={text}")
    assert "there is no queue" in refused.stderr
    assert not mark.exists()


def test_the_sites_own_script_runs_first(slurm, plugin):
    _install(slurm, plugin, bad_servers.PORTS["polite"], site=_SITE[plugin])
    assert _submit(slurm, "--predict-time", "--job-name=banned").returncode == 1
    assert _submit(slurm, "--predict-time").returncode == 0
    assert _queries(slurm) == ["procs=1&user=root&queue=debug"]


def test_the_server_follows_the_queue(slurm):
    def present():
        with closing(sqlite3.connect(slurm.home / "state/history.sqlite")) as database:
            fields = "start IS NULL, procs, walltime, memory, user, queue"
            return sorted(database.execute(f"SELECT {fields} FROM present"))

    eventually(lambda: not slurm.run("squeue", "--noheader").stdout, "an empty queue")
    ids = [
        _submit(slurm, "--ntasks=2", "--exclusive", "--time=9", script="sleep 500"),
        _submit(slurm, "--array=1-2", "--partition=debug", "--mem=1G"),
        _submit(slurm, "--hold"),
        _submit(slurm, "--begin=now+1hour"),
    ]
    waiting = (1, 1, 600, 1024 * 1024, "root", "debug")
    expected = [(0, 2, 540, 100 * 1024, "root", "batch"), waiting, waiting]
    try:
        eventually(lambda: present()[:3] == expected, "the queue", seconds=40)
    finally:
        print(present())
        slurm.run("scancel", *(done.stdout.strip() for done in ids))
    eventually(lambda: all(not job[0] for job in present()), "the cancellations")


@pytest.mark.parametrize("source", [[], ["--server", "127.0.0.1:8642", "--token-file", "token"]])
def test_predict_on_a_login_node(slurm, source):
    ask = (*_BATWISE, "wait", "predict", "--procs", 4, "--queue", "batch", "--queue", "debug")
    done = slurm.run(*ask, *source, "--json")
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout)
    assert [(each["queue"], each["walltime"]) for each in answers] == [
        ("batch", 1800),
        ("debug", 600),
    ]
    assert all(0 <= each["low"] <= each["median"] <= each["high"] for each in answers)
