"""Read a log of any supported format."""

import json
from dataclasses import replace

import pandas as pd

from batwise.errors import BatwiseError
from batwise.outputs import StrPath
from batwise.workloads.batsim_json import parse_batsim_json
from batwise.workloads.source import read_source
from batwise.workloads.swf import parse_swf
from batwise.workloads.usable import LogError
from batwise.workloads.workload import Workload

Log = Workload | pd.DataFrame | StrPath


def read_log(log: Log, *, procs: int | None = None) -> Workload:
    if not isinstance(log, Workload):
        source = read_source(log)
        try:
            text = source.text
            log = parse_batsim_json(json.loads(text)) if text[:1] == "{" else parse_swf(text)
        except LogError as error:
            raise BatwiseError(f"{source.path}: {error}") from None
        log = replace(log, name=source.name, source=source.path, sha256=source.sha256)
    return replace(log, procs=procs) if procs else log
