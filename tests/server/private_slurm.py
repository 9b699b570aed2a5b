"""A one-node Slurm with accounting, in namespaces of its own so that it meets nothing outside."""

import os
import shutil
import subprocess
import time
from pathlib import Path

_PROGRAMS = (
    *("slurmctld", "slurmd", "slurmdbd", "sbatch", "sacctmgr", "munged"),
    *("mariadbd", "mariadb-install-db", "unshare", "nsenter", "setpriv", "ip", "curl", "cc"),
)

_SLURM = """\
ClusterName=private
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/controller
SlurmdSpoolDir={home}/node
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={home}/munge.socket
JobSubmitPlugins=lua
CliFilterPlugins=lua
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64 RealMemory=64000
PartitionName=batch Nodes=ALL Default=YES DefaultTime=30 MaxTime=2-0
PartitionName=debug Nodes=ALL MaxTime=10
"""
_SLURMDBD = """\
DbdHost=localhost
DbdAddr=127.0.0.1
CommunicationParameters=NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
PidFile={home}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
_NO_PLUGIN = {
    "cli_filter": ("slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_cli_post_submit"),
    "job_submit": ("slurm_job_submit", "slurm_job_modify"),
}


def why_not():
    """What this host lacks to run the cluster, or None."""
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        return f"not on PATH: {', '.join(missing)}"
    if not Path("/usr/include/slurm/spank.h").exists():
        return "Slurm's headers are not installed"
    probe = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "true"]
    if os.geteuid() or subprocess.run(probe, capture_output=True).returncode:
        return "a private Slurm needs root and namespaces"
    return None


def eventually(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result


class PrivateSlurm:
    def __init__(self, home):
        self.home, self._started, self._edits = home, [], 0
        # Everything runs under this one process, and ends when its input is closed.
        prepare = (
            "hostname localhost; ip link set lo up; ip addr add 127.0.0.2/8 dev lo; "
            "trap : CHLD; echo; read _"
        )
        self._keeper = subprocess.Popen(
            ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "bash", "-c", prepare],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._keeper.stdout.readline()
        inside = f"/proc/{self._keeper.pid}/ns"
        self._enter = ["nsenter", f"--pid={inside}/pid_for_children", f"--wd={home}"]
        self._enter += [f"--net={inside}/net", f"--uts={inside}/uts", f"--mount={inside}/mnt"]
        self._environment = {**os.environ, "SLURM_CONF": str(home / "slurm.conf"), "USER": "root"}

    def run(self, *command, user=None, **options):
        as_user = ["setpriv", f"--reuid={user}", "--clear-groups", "env", f"USER={user}"]
        command = [*self._enter, *(as_user if user else []), *map(str, command)]
        return subprocess.run(
            command, capture_output=True, text=True, env=self._environment, timeout=240, **options
        )

    def start(self, name, *command):
        with (self.home / f"{name}.log").open("w") as log:
            command = [*self._enter, *map(str, command)]
            process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)
        self._started.append(process)

    def await_success(self, *command):
        eventually(lambda: self.run(*command).returncode == 0, " ".join(command))

    def set_script(self, plugin, text=None):
        """The site's Lua script, by default one that does nothing."""
        idle = (f"function {name}() return slurm.SUCCESS end\n" for name in _NO_PLUGIN[plugin])
        path = self.home / f"{plugin}.lua"
        path.write_text(text or "".join(idle))
        # The controller loads the script again when its time, in whole seconds, has risen.
        self._edits += 1
        os.utime(path, (time.time() + self._edits,) * 2)

    def boot(self):
        home = self.home
        (home / "slurm.conf").write_text(_SLURM.format(home=home))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for name, text in ("slurmdbd.conf", _SLURMDBD), ("munge.key", os.urandom(32).hex()):
            (home / name).touch(0o600)
            (home / name).write_text(text.format(home=home))
        for plugin in _NO_PLUGIN:
            self.set_script(plugin)
        files = (f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed"))
        self.start("munged", "munged", "-F", "--force", f"--socket={home}/munge.socket", *files)
        database = ("--no-defaults", f"--datadir={home}/sql", "--innodb-log-file-size=8M")
        made = self.run("mariadb-install-db", *database, "--skip-test-db")
        assert made.returncode == 0, made.stderr
        self.start(
            "mariadbd",
            *("mariadbd", *database, "--user=root", "--skip-grant-tables"),
            *(f"--socket={home}/sql.socket", "--bind-address=127.0.0.1"),
            "--innodb-flush-log-at-trx-commit=0",
        )
        eventually((home / "sql.socket").exists, "MariaDB")
        self.start("slurmdbd", "slurmdbd", "-D")
        self.await_success("sacctmgr", "--immediate", "add", "cluster", "private")
        self.start("slurmctld", "slurmctld", "-D")
        self.start("slurmd", "slurmd", "-D")
        eventually(lambda: "idle" in self.run("sinfo", "--noheader").stdout, "the node")

    def close(self):
        self._keeper.communicate()
        for process in self._started:
            process.wait()
