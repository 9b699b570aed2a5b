"""A many-node Slurm with accounting, in namespaces of its own so that it meets nothing outside.

It is the Slurm on PATH, unless BATWISE_TEST_SLURM_ROOT names a root such as `.ci/slurm-root` makes.
Inside, that root's programs, libraries and headers then lie over the host's, and all else stays.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

USERS = {f"u{number}": 2000 + number for number in range(1, 41)}
"""The users that exist inside, beside root and nobody."""

_ROOT = Path(os.environ.get("BATWISE_TEST_SLURM_ROOT") or "/").resolve()
_OVERLAID = ("usr/lib", "usr/bin", "usr/sbin", "usr/include")
_PROGRAMS = (
    *("slurmctld", "slurmd", "slurmdbd", "sbatch", "sacctmgr", "munged"),
    *("mariadbd", "mariadb-install-db", "unshare", "nsenter", "setpriv", "ip"),
)
_SLURM = """\
ClusterName=private
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation=/dev/shm/controller
SlurmdSpoolDir={home}/node-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SlurmdParameters=config_overrides
MessageTimeout=100
SlurmdTimeout=0
BatchStartTimeout=600
ReturnToService=2
SelectType=select/cons_tres
GresTypes={gres}
"""
_ACCOUNTING = """\
AccountingStorageTRES={tres}
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={home}/munge.socket
"""
_POWER_SAVING = """\
SuspendProgram={home}/suspend.sh
ResumeProgram={home}/resume.sh
"""
_SUSPEND = """\
#!/bin/bash
. {home}/inside.env
for node in $(scontrol show hostnames "$1"); do kill $(cat {home}/slurmd-$node.pid); done
"""
_RESUME = """\
#!/bin/bash
. {home}/inside.env
for node in $(scontrol show hostnames "$1"); do
  setsid -f sh -c "sleep {boot}; exec slurmd -D -b -N $node" &>>{home}/slurmd-$node.log
done
"""
_SLURMDBD = """\
DbdHost=localhost
DbdAddr=127.0.0.1
CommunicationParameters=NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
PidFile={home}/slurmdbd.pid
MessageTimeout=100
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
# An array's tasks take their runtimes in turn. These stay off the command line, which is logged.
_JOB = """\
#!/bin/bash
#SBATCH --output=/dev/null
runtimes=($RUNTIMES)
exec sleep "${runtimes[${SLURM_ARRAY_TASK_ID:-0} % ${#runtimes[@]}]}"
"""
_NAMESPACES = ("unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc")


def why_not(*programs):
    """What this host lacks to run the cluster and these further programs, or None."""
    path = os.pathsep.join([*(str(_ROOT / folder) for folder in _OVERLAID), os.environ["PATH"]])
    if Path("/") != _ROOT and not (_ROOT / "usr/bin/sbatch").exists():
        raise FileNotFoundError(f"BATWISE_TEST_SLURM_ROOT: {_ROOT} has no usr/bin/sbatch")
    if missing := [name for name in (*_PROGRAMS, *programs) if not shutil.which(name, path=path)]:
        return f"not on PATH: {', '.join(missing)}"
    if "cc" in programs and not (_ROOT / "usr/include/slurm").exists():
        return "Slurm's headers are not installed"
    if os.geteuid() or subprocess.run([*_NAMESPACES, "true"], capture_output=True).returncode:
        return "a private Slurm needs root and namespaces"
    return None


def _mounts_of_root():
    """The commands that lay the root over the host. The host's own Slurm shows no plugin."""
    if Path("/") == _ROOT:
        return []
    overlay = ("mount", "-t", "overlay", "overlay", "-o")
    return [
        *([*overlay, f"lowerdir={_ROOT / each}:/{each}", f"/{each}"] for each in _OVERLAID),
        *(
            ["mount", "--bind", str(plugins), f"/{plugins.relative_to(_ROOT)}"]
            for plugins in _ROOT.glob("usr/lib/*/slurm-wlm")
        ),
    ]


def eventually(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


class PrivateSlurm:
    """`with` boots it, and afterwards removes all of it. Add files to `home` before that.

    `conf` is the site's part of slurm.conf, with nodes named as `c1` or `c[1-4]`. `accounting`
    is sacctmgr commands, one a line, or None for no database. At a `speed` above 1, the clock
    inside runs that much faster. There Python can sleep, but hangs in a timed wait for a lock.

    `files` are further files beside slurm.conf, such as topology.conf. The nodes' GRES and the
    licences are declared and accounted for. With a SuspendTime, idle nodes are switched off, and
    take `boot` seconds to come back.
    """

    def __init__(self, conf, accounting="", speed=1, slurmdbd_conf="", files=None, boot=0):
        # Not under pytest's own folder, which other users cannot enter.
        self.home = home = Path(tempfile.mkdtemp(prefix="slurm-"))
        home.chmod(0o755)
        self.speed, self.nodes, self._accounting = speed, [], accounting
        self._started, self._clock, self._gres, self._gres_types = [], [], [], ["gpu"]
        self._environment = {**os.environ, "SLURM_CONF": str(home / "slurm.conf"), "USER": "root"}
        conf = re.sub(r"(?m)^NodeName=(\S+)(.*)$", self._node_lines, conf)
        gres = list(dict.fromkeys(self._gres_types))
        licences = re.findall(r"(\w+):\d+", "".join(re.findall(r"(?m)^Licenses=(.*)", conf)))
        tres = [*(f"gres/{name}" for name in gres), *(f"license/{name}" for name in licences)]
        ours = _SLURM + _ACCOUNTING * (accounting is not None)
        ours += _POWER_SAVING * ("SuspendTime=" in conf)
        self._conf = ours.format(home=home, gres=",".join(gres), tres=",".join(tres)) + conf
        users = {"root": 0, "nobody": 65534, **USERS}
        files = {
            "slurm.conf": self._conf,
            "gres.conf": "".join(self._gres),
            "cgroup.conf": "CgroupPlugin=cgroup/v1\n",
            "job.sh": _JOB,
            "passwd": "".join(f"{u}:x:{n}:{n and 100}::/tmp:/bin/sh\n" for u, n in users.items()),
            "slurmdbd.conf": _SLURMDBD.format(home=home) + slurmdbd_conf,
            "munge.key": os.urandom(32).hex(),
            "suspend.sh": _SUSPEND.format(home=home),
            "resume.sh": _RESUME.format(home=home, boot=boot),
            **(files or {}),
        }
        for name, text in files.items():
            (home / name).touch(0o600 if name in ("slurmdbd.conf", "munge.key") else 0o755)
            (home / name).write_text(text)

    def _node_lines(self, match):
        """One slurmd for each node, on a port of its own, with empty files for GPUs."""
        names, settings = [match[1]], match[2]
        if span := re.fullmatch(r"(.*)\[(\d+)-(\d+)\]", match[1]):
            names = [f"{span[1]}{n}" for n in range(int(span[2]), int(span[3]) + 1)]
        lines = []
        for name in names:
            self.nodes.append(name)
            address = f"NodeAddr=127.0.0.1 Port={17000 + len(self.nodes)}"
            lines.append(f"NodeName={name} {address}{settings}")
            for model, count in re.findall(r"gpu:(?:(\w+):)?(\d+)", settings):
                for number in range(int(count)):
                    (device := self.home / f"gpu-{name}-{model}{number}").touch()
                    typed = f"Type={model} " if model else ""
                    self._gres.append(f"NodeName={name} Name=gpu {typed}File={device}\n")
            listed = "".join(re.findall(r"Gres=(\S+)", settings))
            for kind, count in re.findall(r"(?:^|,)(?!gpu:)(\w+):(\w+)", listed):
                self._gres_types.append(kind)
                flags = "" if kind in ("shard", "mps") else " Flags=CountOnly"
                self._gres.append(f"NodeName={name} Name={kind} Count={count}{flags}\n")
        return "\n".join(lines)

    def __enter__(self):
        # Everything runs under this one process, and ends when its input is closed.
        hold = "bash -c 'trap : CHLD; chmod -R a+rwX /dev/shm; echo $CLOCK; read _'"
        if self.speed != 1:
            shared = 'LD_PRELOAD=$LD_PRELOAD FAKETIME_SHARED=\\"$FAKETIME_SHARED\\"'
            hold = f"faketime -m -f '+0 x{self.speed}' " + hold.replace("$CLOCK", shared)
        prepare = "".join(f"{shlex.join(mount)} || exit; " for mount in _mounts_of_root())
        prepare += (
            "hostname localhost; ip link set lo up; ip addr add 127.0.0.2/8 dev lo; "
            f"mount --bind {self.home}/passwd /etc/passwd; mount -t tmpfs tmpfs /dev/shm; "
            f"trap : CHLD; FAKETIME_DONT_RESET=1 {hold}; exit"
        )
        self._keeper = subprocess.Popen(
            [*_NAMESPACES, "bash", "-c", prepare], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        try:
            said = self._keeper.stdout.readline().decode()
            assert said, "the namespaces could not be prepared"
            if shared_clock := shlex.split(said):
                pace = f"FAKETIME=+0 x{self.speed}", "FAKETIME_DONT_RESET=1"
                self._clock = ["env", *shared_clock, *pace]
            # The controller gives its programs no environment.
            exported = [f"{name}={self._environment[name]}" for name in ("PATH", "SLURM_CONF")]
            (self.home / "inside.env").write_text(
                shlex.join(["export", *exported, *self._clock[1:]])
            )
            inside = f"/proc/{self._keeper.pid}/ns"
            self._enter = ["nsenter", f"--pid={inside}/pid_for_children", f"--wd={self.home}"]
            self._enter += [f"--net={inside}/net", f"--uts={inside}/uts", f"--mount={inside}/mnt"]
            self._boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._keeper.communicate()
        for process in self._started:
            process.wait()
        shutil.rmtree(self.home)

    def _inside(self, command, user=None, real_time=False):
        as_user = ["setpriv", f"--reuid={user}", "--regid=100", "--clear-groups"]
        as_user = [*as_user, "env", f"USER={user}"] if user else []
        return [*self._enter, *as_user, *([] if real_time else self._clock), *map(str, command)]

    def run(self, *command, user=None, real_time=False, env=None, **options):
        """Run a command inside, as root or as `user`, and return the finished process."""
        return subprocess.run(
            self._inside(command, user, real_time),
            capture_output=True,
            text=True,
            env={**self._environment, **(env or {})},
            timeout=240,
            **options,
        )

    def output(self, *command, **options):
        """What a command prints. It must succeed."""
        done = self.run(*command, **options)
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def start(self, name, *command, user=None, real_time=False, env=None):
        """Start a command that runs on, writing to `name`.log in `home`."""
        with (self.home / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                self._inside(command, user, real_time),
                stdout=log,
                stderr=log,
                env={**self._environment, **(env or {})},
            )
        self._started.append(process)
        return process

    def await_success(self, *command):
        eventually(lambda: self.run(*command).returncode == 0, " ".join(map(str, command)))

    def submit(self, options, runtime=100_000, user=None, script=()):
        """Submit a job that sleeps, and return its id. An array may have a list of runtimes.

        Each of `script` is the options of one #SBATCH line. A requeued job sleeps anew.
        """
        runtimes = " ".join(map(str, runtime if isinstance(runtime, list) else [runtime]))
        name = "job.sh"
        if lines := "".join(f"#SBATCH {line}\n" for line in script):
            name = f"job-{hashlib.sha256(lines.encode()).hexdigest()[:12]}.sh"
            (self.home / name).write_text(_JOB.replace("runtimes=", f"{lines}runtimes=", 1))
        command = ("sbatch", *shlex.split(options), name)
        return self.output(*command, user=user, env={"RUNTIMES": runtimes}).split()[-1]

    def queue(self, *fields):
        """Each unfinished job's State by its id, or these fields of squeue with `|` between them.

        Ask for all in one call: between two, an array's id changes if a task starts.
        """
        layout = ":|,".join(("JobArrayID", *(fields or ["State"])))
        text = self.output("squeue", "--all", "--noheader", f"--Format={layout}:")
        return dict(line.split("|", 1) for line in text.splitlines())

    def cancel_all(self):
        for state in ("pending", "running", "suspended"):
            self.run("scancel", f"--state={state}")
        eventually(lambda: not self.queue(), "an empty queue")

    def now(self):
        return float(self.output("date", "+%s.%N"))

    def restart(self, settings, await_nodes=True):
        """Restart the controller with these lines added to the first slurm.conf.

        It answers seconds before it has heard from its nodes, and until then passes them over.
        """
        self.output("scontrol", "shutdown", "slurmctld")
        self._controller.wait()
        (self.home / "slurm.conf").write_text(self._conf + settings)
        self._start_controller()
        if await_nodes:
            self._await_nodes()

    def _await_nodes(self):
        """Until each has registered. A drained node shows as UNKNOWN+DRAIN before it has."""
        show = ("scontrol", "show", "node")
        eventually(lambda: not re.search("UNKNOWN|NOT_RESPONDING", self.output(*show)), "the nodes")

    def _start_controller(self):
        self._controller = self.start("slurmctld", "slurmctld", "-D")
        self.await_success("scontrol", "ping")

    def _boot_munge(self):
        home = self.home
        files = (f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed"))
        munged = ("munged", "-F", "--force", f"--socket={home}/munge.socket", *files)
        self.start("munged", *munged, real_time=True)

    def _boot(self):
        self._boot_munge()
        if self._accounting is not None:
            self._boot_accounting()
        self._start_controller()
        for node in self.nodes:
            self.start(f"slurmd-{node}", "slurmd", "-D", "-N", node)
        states = ("sinfo", "--all", "--noheader", "--Node", "--format=%T")
        eventually(lambda: set(self.run(*states).stdout.split()) == {"idle"}, "the nodes")

    def _boot_accounting(self):
        home = self.home
        files = (f"--datadir={home}/sql", f"--tmpdir={home}")
        database = ("--no-defaults", *files, "--innodb-log-file-size=8M")
        self.output("mariadb-install-db", *database, "--skip-test-db", real_time=True)
        self.start(
            "mariadbd",
            *("mariadbd", *database, "--user=root", "--skip-grant-tables"),
            *(f"--socket={home}/sql.socket", "--bind-address=127.0.0.1"),
            "--innodb-flush-log-at-trx-commit=0",
            real_time=True,
        )
        eventually((home / "sql.socket").exists, "MariaDB")
        self.start("slurmdbd", "slurmdbd", "-D")
        self.await_success("sacctmgr", "show", "cluster")
        for line in ["add cluster private", *self._accounting.strip().splitlines()]:
            self.output("sacctmgr", "--immediate", *shlex.split(line), real_time=True)


class Controller(PrivateSlurm):
    """A controller without nodes, which reads one configuration after another.

    It has a database, since 24.11 crashes on the classic fair share without one.
    """

    def __init__(self):
        super().__init__("")

    def _boot(self):
        self._boot_munge()
        self._boot_accounting()

    def reading(self, files):
        """What scontrol shows of these files, with the whole slurm.conf; None if it is refused."""
        files = {**files, "slurm.conf": self._conf + files["slurm.conf"]}
        for name, text in files.items():
            (self.home / name).write_text(text)
        self.run("rm", "-r", "/dev/shm/controller", "slurmctld.pid")
        controller = self.start("slurmctld", "slurmctld", "-D", "-c", "-i")
        log = self.home / "slurmctld.log"
        eventually(lambda: controller.poll() or "Running as primary" in log.read_text(), "it")
        if controller.poll():
            return None
        shown = {
            f"{name}.txt": self.output("scontrol", "--all", "--oneliner", "show", what)
            for name, what in (("config", "config"), ("nodes", "node"), ("partitions", "partition"))
        }
        self.output("bash", "-c", "kill -KILL $(cat slurmctld.pid)")
        controller.wait()
        return shown, files["slurm.conf"]
