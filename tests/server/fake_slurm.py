"""Stand-ins for sacct, squeue and sinfo that print files."""

import os
import time


def job_line(number, state, submit, start="Unknown", end="Unknown", procs=2, **fields):
    job = {"user": "ann", "partition": "batch", "eligible": submit, "limit": "1:00:00"} | fields
    return (
        f"{number}|{state}|{job['user']}|physics|{job['partition']}|{submit}|{job['eligible']}|"
        f"{start}|{end}|{job['limit']}|{procs}|cpu={procs},mem={procs}G,node=1\n"
    )


def ended_jobs(count, wait=300):
    first = int(time.time()) - 50_000
    times = ((number, first + 60 * number) for number in range(count))
    return "".join(job_line(n, "COMPLETED", at, at + wait, at + wait + 90) for n, at in times)


class FakeSlurm:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        for command in ("sacct", "squeue", "sinfo"):
            script = f'#!/bin/sh\necho {command} "$@" >> {folder}/calls\ncat "$0.txt"\n'
            (folder / command).write_text(script)
            (folder / command).chmod(0o755)
        partitions = "batch*|0/16/0/16|2-00:00:00|30:00\ndebug|0/4/0/4|10:00|n/a\n"
        self.prints(sacct="", squeue="", sinfo=partitions)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def prints(self, **outputs):
        for command, text in outputs.items():
            (self.folder / "new").write_text(text)
            (self.folder / "new").replace(self.folder / f"{command}.txt")

    def fails(self, command):
        (self.folder / f"{command}.txt").unlink()

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()
