"""A stand-in for Batsim 4 on a platform without latency, for delay profiles only.

Run as a program, it takes Batsim's command line. PEER_FAULT makes it misbehave.
"""

import argparse
import json
import os
import signal
import sys
import time
from pathlib import Path

import zmq
from procset import ProcSet

CONFIG = {
    "redis-enabled": False,
    "redis-hostname": "127.0.0.1",
    "redis-port": 6379,
    "redis-prefix": "default",
    "profiles-forwarded-on-submission": False,
    "dynamic-jobs-enabled": False,
    "dynamic-jobs-acknowledged": False,
    "profile-reuse-enabled": False,
    "sched-config": "",
    "forward-unknown-events": False,
}
HEADER = (
    "job_id,submission_time,requested_number_of_resources,requested_time,final_state,"
    "starting_time,finish_time,allocated_resources"
)


class Peer:
    def __init__(self, workload, hosts):
        """`hosts` maps names to properties."""
        self.workload, self.hosts = workload, hosts
        self.jobs = {f"w0!{job['id']}": job for job in workload["jobs"]}
        self.free = ProcSet((0, len(hosts) - 1))
        self.now, self.waiting, self.future, self.outcomes = 0, set(), [], {}
        for name in sorted(self.jobs):
            job = {**self.jobs[name], "id": name}
            self.future.append((job["subtime"], "JOB_SUBMITTED", {"job_id": name, "job": job}))
        self.last_submit = max(job["subtime"] for job in workload["jobs"])

    def run(self, exchange):
        """`exchange` takes each of Batsim's messages and returns the scheduler's reply."""
        self.send(exchange, [("SIMULATION_BEGINS", self.beginning())])
        while self.future:
            self.now = min(when for when, _, _ in self.future)
            due = [(kind, data) for when, kind, data in self.future if when == self.now]
            self.future = [event for event in self.future if event[0] > self.now]
            for kind, data in due:
                if kind == "JOB_SUBMITTED":
                    self.waiting.add(data["job_id"])
                elif kind == "JOB_COMPLETED":
                    self.free |= ProcSet.from_str(data["alloc"])
            self.send(exchange, due)
            if self.now == self.last_submit:
                self.send(exchange, [("NOTIFY", {"type": "no_more_static_job_to_submit"})])
        self.send(exchange, [("SIMULATION_ENDS", {})])
        return self.outcomes

    def beginning(self):
        resources = [
            {
                "id": number,
                "name": name,
                "state": "idle",
                "properties": {"role": "", **self.hosts[name]},
                "zone_properties": self.hosts[name],
            }
            for number, name in enumerate(sorted(self.hosts))
        ]
        return {
            "nb_resources": len(resources),
            "nb_compute_resources": len(resources),
            "nb_storage_resources": 0,
            "allow_compute_sharing": False,
            "allow_storage_sharing": True,
            "config": CONFIG,
            "compute_resources": resources,
            "storage_resources": [],
            "workloads": {"w0": "/data/workload.json"},
            "profiles": {"w0": self.workload["profiles"]},
        }

    def send(self, exchange, due):
        events = [{"timestamp": self.now, "type": kind, "data": data} for kind, data in due]
        reply = exchange({"now": self.now, "events": events})
        assert reply["now"] == self.now
        for event in reply["events"]:
            assert event["timestamp"] == self.now
            getattr(self, event["type"].lower())(**event["data"])

    def call_me_later(self, timestamp):
        assert timestamp > self.now
        self.future.append((timestamp, "REQUESTED_CALL", {}))

    def reject_job(self, job_id):
        self.waiting.remove(job_id)
        self.outcomes[job_id[3:]] = ("REJECTED", "", "", "")

    def execute_job(self, job_id, alloc):
        self.waiting.remove(job_id)
        job, hosts = self.jobs[job_id], ProcSet.from_str(alloc)
        assert len(hosts) == job["res"] and hosts <= self.free
        self.free -= hosts
        delay = self.workload["profiles"][job["profile"]]["delay"]
        killed = delay >= job.get("walltime", float("inf"))
        state = "COMPLETED_WALLTIME_REACHED" if killed else "COMPLETED_SUCCESSFULLY"
        end = self.now + (job["walltime"] if killed else delay)
        data = {"job_id": job_id, "job_state": state, "return_code": -killed, "alloc": str(hosts)}
        self.future.append((end, "JOB_COMPLETED", data))
        self.outcomes[job_id[3:]] = (state, self.now, end, str(hosts))

    def over_socket(self, endpoint, before=lambda message: None):
        with zmq.Context() as context, context.socket(zmq.REQ) as socket:
            socket.RCVTIMEO, socket.LINGER = 200_000, 0
            socket.connect(endpoint)

            def exchange(message):
                before(message)
                socket.send_json(message)
                return socket.recv_json()

            return self.run(exchange)


def flat(count):
    return {f"node{number}": {} for number in range(count)}


def main():
    parser = argparse.ArgumentParser()
    for flag in "pwes":
        parser.add_argument(f"-{flag}")
    arguments, _ = parser.parse_known_args()
    fault = os.environ.get("PEER_FAULT")
    if fault == "refuses":
        print("[0.000000] [batsim/INFO] Batsim version: v4.2.1")
        sys.exit("[0.000000] jobs.cpp:7: [root/CRITICAL] Invalid JSON file\nBacktrace:\n -> 0")

    def misbehave(message):
        if message["now"] > 0 and fault == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if message["now"] > 0 and fault == "stalls":
            pid = Path(arguments.w).with_name("pid")
            pid.write_text(str(os.getpid()))
            pid.rename(pid.with_name("stalled"))
            time.sleep(200)

    workload = json.loads(Path(arguments.w).read_text())
    peer = Peer(workload, flat(workload["nb_res"]))
    rows = [HEADER]
    for name, outcome in peer.over_socket(arguments.s, misbehave).items():
        job = peer.jobs[f"w0!{name}"]
        rows.append(
            ",".join(map(str, (name, job["subtime"], job["res"], job["walltime"], *outcome)))
        )
    Path(f"{arguments.e}_jobs.csv").write_text("\n".join(rows[: -1 if fault == "omits" else None]))


if __name__ == "__main__":
    main()
