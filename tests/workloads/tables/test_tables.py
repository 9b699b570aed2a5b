"""Tables as Slurm prints them and as spreadsheets save them."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from batwise import BatwiseError, BatwiseWarning, read_log
from batwise.workloads import source
from batwise.workloads.ids import id_order

pytestmark = pytest.mark.filterwarnings("error::batwise.BatwiseWarning")
WIDTHS = {
    "JobID": -12, "JobName": 8, "User": 6, "Submit": 19, "Start": 19, "End": 19,
    "Timelimit": 10, "ReqCPUS": 7, "State": 10,
}  # fmt: skip
JOB = {
    "JobID": "1", "JobName": "fit", "User": "eve", "Submit": "2024-05-06T09:00:00",
    "Start": "2024-05-06T09:02:00", "End": "2024-05-06T09:07:00", "Timelimit": "00:30:00",
    "ReqCPUS": "2", "State": "COMPLETED",
}  # fmt: skip


def aligned(*jobs):
    """As sacct prints them without -P."""

    def cell(text, width):
        text = text if len(text) <= abs(width) else text[: abs(width) - 1] + "+"
        return text.rjust(width) if width > 0 else text.ljust(-width)

    rule = {name: "-" * abs(width) for name, width in WIDTHS.items()}
    rows = [{name: name for name in WIDTHS}, rule, *({**JOB, **job} for job in jobs)]
    return "".join(
        " ".join(cell(row[name], WIDTHS[name]) for name in WIDTHS) + " \n" for row in rows
    )


def parsable(*jobs, separator="|", order=None):
    rows = [{**JOB, "JobID": str(n), **job} for n, job in enumerate(jobs, 1)]
    order = order.split() if order else list(rows[0])
    return "".join(
        separator.join(row) + "\n"
        for row in [order, *([row[name] for name in order] for row in rows)]
    )


@pytest.mark.parametrize("job_id", ["5123456", "5123456789", "51234567_901", "51234567_9012"])
def test_steps_whose_ids_are_cut_are_not_jobs(read, job_id):
    steps = [
        {"JobID": f"{job_id}.{step}", "User": "", "Timelimit": ""}
        for step in ("batch", "extern", 0)
    ]
    assert len(read(aligned({"JobID": job_id}, *steps)).jobs) == 1


def test_tasks_whose_ids_are_cut_are_not_copies(read):
    workload = read(aligned(*({"JobID": f"51234567_200{n}"} for n in range(3))))
    assert (len(workload.jobs), workload.dropped) == (3, {})


@pytest.mark.parametrize(
    ("saved", "ids"),
    [
        (["1.3E+01", "2.0E+00", "1.1E+01"], [2, 11, 13]),
        (["100001", "1e+05", "99999"], [99999, 100000, 100001]),
        (["1.23E+06"] * 3, ["1230000", "1230000-2", "1230000-3"]),
        (["1e+05", "7_1", "27+0"], ["7_1", "27+0", "100000"]),
    ],
)
def test_ids_that_were_saved_with_an_exponent_are_numbers(read, saved, ids):
    rows = [f"{job},0,60,1,120\n" for job in saved]
    workload = read("".join(["JobID,Submit,Elapsed,NCPUS,Timelimit\n", *rows]))
    assert (workload.jobs["id"].tolist(), workload.dropped) == (ids, {})


def test_cut_limits_and_states_are_completed(read):
    limits = ["21-00:00:00", "120-12:30:00", "Partition_Limit"]
    jobs = [
        {"JobID": str(n), "Timelimit": limit, "State": "OUT_OF_MEMORY"}
        for n, limit in enumerate(limits)
    ]
    workload = read(aligned(*jobs))
    assert workload.jobs["walltime"].tolist() == [1814400, 10413000, 10413000]
    assert (workload.without_walltime, set(workload.jobs["state"])) == (1, {"OUT_OF_MEMORY"})


def test_cut_names_are_pointed_out(read):
    with pytest.warns(BatwiseWarning, match=r"line 3: User 'guest\+' is cut short"):
        read(aligned({"User": "guest01"}))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("\n2 ", "\n   2 ", "a b"),
        ("\n2  ", "\n2", "a b"),
        ("\n", "\n    ", "a b"),
        ("     a b", "é b", "é b"),  # sacct pads by bytes
        ("     a b", "a b that overflows", "a b that overflows"),
    ],
)
def test_a_shifted_row_is_read(read, old, new, name):
    jobs = read(("\n" + aligned({}, {"JobID": "2", "JobName": "a b"})).replace(old, new)).jobs
    assert jobs.loc[1, ["id", "application", "user", "runtime", "procs"]].tolist() == [
        2,
        name,
        "eve",
        300,
        2,
    ]


FREE = {
    "Constraints": "",
    "Account": "lab",
    "Partition": "cpu",
    "WorkDir": "/w",
    "SubmitLine": "sbatch x",
}
OWNER, TIMES = "User Account Partition", "Submit Start End"
ORDERS = [
    f"JobID JobName {OWNER} Constraints {TIMES} Timelimit ReqCPUS WorkDir SubmitLine",
    f"JobID Constraints {OWNER} {TIMES} Timelimit ReqCPUS WorkDir JobName SubmitLine",
    f"JobID SubmitLine {TIMES} WorkDir Timelimit ReqCPUS Constraints {OWNER} JobName",
]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "texts",
    [
        {"Constraints": "skylake|rome"},
        {"JobName": "a|b"},
        {
            "JobName": "a|b",
            "Constraints": "[x|y|z]&ib",
            "SubmitLine": "sbatch --wrap 'ls | wc\n ls|wc'",
        },
    ],
)
def test_separators_go_to_the_right_free_text(read, order, texts):
    job = read(parsable(FREE, FREE | texts, FREE, order=order)).jobs.loc[1]
    sent = JOB | FREE | texts
    assert job[["user", "group", "queue", "workdir", "runtime"]].tolist() == [
        "eve",
        "lab",
        "cpu",
        "/w",
        300,
    ]
    got = [job.get(name, "") for name in ("application", "constraints", "submit_line")]
    assert got == [sent["JobName"], sent["Constraints"], sent["SubmitLine"]]


@pytest.mark.parametrize("separator", ["^|^", "||", "@", "~~", " | ", "<>"])
@pytest.mark.parametrize("header", [True, False])
def test_any_delimiter(read, separator, header):
    text = parsable({}, {}, separator=separator)
    other = read(text) if header else read(text.partition("\n")[2], columns=list(JOB))
    pd.testing.assert_frame_equal(other.jobs, read(parsable({}, {})).jobs)


@settings(max_examples=25)
@given(
    st.lists(st.text('ab|,\n"', min_size=1, max_size=6), min_size=8, max_size=8),
    st.integers(150, 400),
    st.booleans(),
)
def test_blocks_may_end_anywhere(tmp_path_factory, names, block, quoted):
    names = ["x" + name.replace("\n", "\ny") + "z" for name in names]
    jobs = [{"JobName": '"' + name.replace('"', '""') + '"' if quoted else name} for name in names]
    path = tmp_path_factory.getbasetemp() / "blocks.txt"
    path.write_text(
        parsable(*jobs, separator="," if quoted else "|"), newline="\r" if block % 2 else "\r\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_BYTES", block)
        patch.setattr(source, "_HEAD_BYTES", 200)
        assert read_log(path).jobs["application"].tolist() == names


def test_terminal_colours_are_not_part_of_a_heading_or_a_name(read):
    text = parsable({}, {}).replace("User", "\x1b[1mUser\x1b[0m")
    text = text.replace("eve", "\x1b[01;31m\x1b[Keve\x1b[m\x1b[K", 1)
    assert read(text).jobs["user"].tolist() == ["eve", "eve"]


def test_slurms_messages_in_its_output(read):
    text = parsable({}, {})
    assert len(read(text.replace("\n2|", "\nsacct: warning: slow\n2|")).jobs) == 2
    with pytest.warns(BatwiseWarning, match="jobs may be missing"):
        read(text + "sacct: error: connection lost\n")
    job = {"job_id": 1, "required": {"CPUs": 1}, "time": {"submission": 2e9, "elapsed": 5}}
    for indent in (None, 1):
        document = json.dumps({"jobs": [job]}, indent=indent)
        assert len(read(f"[sudo] password:\nsacct: note\n{document}\nsacct: done\n").jobs) == 1


CSV = "job,user,submit,runtime,walltime,cores\n1,eve,10,900,2400,2\n2,eve,20,1500,7200,4\n"


@pytest.mark.parametrize(
    "total",
    ["Total,,30,2400,9600,6", "Average:,,15,1200,4800,3", ",,30,2400,,6", "Razem,,,2400,,6"],
)
def test_a_row_of_totals_is_left_out(read, total):
    with pytest.warns(BatwiseWarning, match="line 4: a row of totals"):
        workload = read(CSV + total)
    assert (len(workload.jobs), workload.dropped) == (2, {})


def test_a_job_that_is_the_sum_of_the_others_stays(read):
    assert len(read(CSV + "3,eve,30,2400,9600,6").jobs) == 3


def test_points_between_thousands(read):
    grouped = CSV.replace(",", ";").replace("2400", "2.400").replace("1500", "1.500")
    with pytest.raises(BatwiseError, match=r"line 3: runtime '1\.500' is ambiguous"):
        read(grouped)
    with pytest.raises(BatwiseError, match=r"line 2: walltime '2\.400' is ambiguous"):
        read(CSV.replace("2400", "2.400"))
    with pytest.raises(BatwiseError, match=r"line 2: submit '1\.704\.067\.557' is ambiguous"):
        read(CSV.replace(",10,", ",1.704.067.557,"))
    assert read(CSV.replace("900", "12.345")).jobs["runtime"].tolist() == [12.345, 1500]


@pytest.mark.parametrize(
    ("heading", "limit", "unit"),
    [
        ("walltime", "2 days", None),
        ("Timelimit", "2d", None),
        ("Timelimit", "P2D", None),
        ("walltime", "2 days 00:00:00", None),
        ("Walltime (h)", "48", None),
        ("walltime_minutes", "2880", None),
        ("walltime", "48:00", "hours"),
        ("walltime", "2", "days"),
        ("Timelimit", "172800", "seconds"),
    ],
)
def test_units_of_a_limit(read, heading, limit, unit):
    text = f"submit,runtime,cores,{heading}\n0,9000,1,{limit}"
    jobs = read(text, columns=unit and f"walltime={heading}:{unit}").jobs
    assert jobs["walltime"].tolist() == [172800]


def test_units_of_instants_and_memory(read):
    text = "submit,runtime,cores,walltime,ReqMem\n1704067200500,9,2,60,2147483648"
    workload = read(text, columns="submit=submit:ms,memory=ReqMem:bytes")
    assert (workload.epoch, workload.jobs["memory"][0]) == (1704067200.5, 2**20)


@pytest.mark.parametrize(
    ("columns", "row", "advice"),
    [
        ("walltime", "6:00", "jobs outrun their limits.* walltime=walltime:hours"),
        ("Timelimit", "14400", "unit of Timelimit looks wrong.* walltime=Timelimit:seconds"),
        ("Timelimit,ReqMem", "240,8000000000", "unit of ReqMem looks wrong.* memory=ReqMem:bytes"),
    ],
)
def test_a_wrong_unit_is_pointed_out(read, columns, row, advice):
    with pytest.warns(BatwiseWarning, match=advice):
        read(f"submit,runtime,cores,{columns}\n0,20,1,{row}\n0,30,1,{row}\n0,9000,1,{row}")


def test_the_hour_that_comes_twice(read):
    # In New York on 3 November 2024, 02:00 became 01:00.
    times = [
        "00:50 01:55 01:58 180",
        "01:40 01:05 01:15 600",
        "01:45 01:50 01:20 1800",
        "01:10 01:30 02:10 2400",
    ]
    names = ("Submit", "Start", "End")
    jobs = [
        {
            **{name: f"2024-11-03T{time}:00" for name, time in zip(names, clock, strict=True)},
            "ElapsedRaw": seconds,
            "Timelimit": "60",
        }
        for *clock, seconds in map(str.split, times)
    ]
    found = read(parsable(*jobs), timezone="America/New_York").jobs
    assert found["submit"].tolist() == [0, 3000, 3300, 4800]
    assert found["wait"].tolist() == [3900, 1500, 300, 1200]
    assert "suspended" not in found
    with pytest.warns(BatwiseWarning, match="line 3: Start .* give --timezone"):
        read(parsable(*jobs))


@pytest.mark.parametrize(
    "text",
    [
        "# Version: 8.1\nlong:n3:lab:eve:fit:7:sge:0:1700000000:1700000005:0:4:-l a=1,b=2,c=3:0\n",
        '{"job_number": 7, "owner": "eve"}\n{"job_number": 8, "owner": "eve"}\n',
    ],
)  # fmt: skip
def test_another_schedulers_log_is_refused_with_the_formats_that_are_read(read, text):
    with pytest.raises(BatwiseError, match=r"SWF, Batsim JSON, Slurm's .*PBS") as refusal:
        read(text)
    assert "--columns" not in str(refusal.value)


IDS = st.from_regex(r"[0-9]{1,2}([_+][0-9]{1,2})?|[ab][0-9]", fullmatch=True)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 1), IDS), min_size=1, max_size=12))
def test_jobs_are_sorted_by_time_and_then_by_id(rows):
    frame = pd.DataFrame(rows, columns=["submit", "id"]).assign(runtime=1, walltime=1, procs=1)
    jobs = read_log(frame).jobs
    keys = list(zip(jobs["submit"], map(id_order, jobs["id"]), strict=True))
    assert keys == sorted(keys) and jobs["id"].is_unique and len(jobs) == len(rows)


@pytest.mark.parametrize(
    ("queues", "columns", "names"),
    [("10 550 0", None, None), ("1 2 1", None, "1 2 1"), ("10 550 0", "queue=queue", "10 550 0")],
)
def test_a_queue_column_may_hold_the_waits(read, queues, columns, names):
    rows = zip((10, 550, 0), queues.split(), strict=True)
    text = "gpu_num,cpu_num,submit_time,start_time,end_time,limit,queue\n" + "".join(
        f"1,4,0,{start},600,900,{queue}\n" for start, queue in rows
    )
    jobs = read(text, columns=columns).jobs
    assert jobs[["wait", "gpus"]].to_numpy().tolist() == [[10, 1], [550, 1], [0, 1]]
    assert (" ".join(jobs["queue"]) if "queue" in jobs else None) == names


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lsb.acct", {"procs": [2], "wait": [100], "runtime": [3600]}),
        ("sge-accounting", {"procs": [2], "wait": [100], "runtime": [3600], "walltime": [7200]}),
        ("pbs-two-days", {"requested_memory": [2**23]}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_other_schedulers_files(data, name, expected):
    workload = read_log(data / "cases/sites" / name)
    assert (workload.jobs[list(expected)].to_dict("list"), workload.dropped) == (expected, {})


@pytest.mark.parametrize(
    ("longest", "asked", "limit"),
    [(100, "", 3600), (3600, "", 7200), (20000, 600, 28800), (21000, 600, 28800), (500, 600, 600)],
)
def test_no_stand_in_limit_tells_a_runtime(read, longest, asked, limit):
    workload = read(f"submit,runtime,limit,procs\n0,{longest},,1\n1,50,,1\n2,9,{asked},1\n")
    assert workload.jobs["walltime"].tolist() == [limit, limit, asked or limit]
