"""Take people, projects, paths and addresses out of a site's files, and keep what schedules."""

import re
from collections.abc import Callable, Mapping
from functools import cache

Edit = Callable[[str], str]

_SETTINGS = re.compile(
    r"(Priority(?!.*Parameters)\w+|Scheduler\w+|Select\w+|(Def|Max)MemPer\w+|Preempt\w+|Licenses"
    r"|AccountingStorage(Enforce|TRES|Type)|FairShareDampeningFactor|OverTimeLimit|ResvOverRun"
    r"|(Kill|Complete)Wait|EnforcePartLimits|GresTypes|Topology(Plugin|Param)|JobSubmitPlugins"
    r"|MaxArraySize|MaxJobCount|JobRequeue|PrivateData|SuspendTime|SLURM_VERSION) *=.*"
)
_NODE = re.compile(
    r"NodeName|CoresPerSocket|CPU(Efctv|Tot)|\w+Features|Gres|RealMemory|Sockets|Boards|State"
    r"|ThreadsPerCore|Weight|Partitions|CfgTRES|CoreSpecCount|MemSpecLimit"
)
_FREE_TEXT = re.compile(r"\b(Reason|Comment|Extra|OS)=.*?(?= +[A-Z]\w+=|$)", re.MULTILINE)
_OPTION = re.compile(
    r"(?<= )(--(?:exclusive|contiguous|spread-job|oversubscribe)(?:=\w+)?(?= |$))"
    r"|(?<= )(-[pNncatwxGd] ?|--(?:partition|nodes|ntasks[\w-]*|cpus-per-\w+|array|time(?:-min)?"
    r"|mem(?:-per-\w+)?|gres|gpus[\w-]*|nice|nodelist|exclude|dependency)[= ])(\S+)"
)
_WORD = re.compile(r"[A-Za-z]+")
_SLURMS_WORDS = "k m g t kb mb gb tb after afterok afterany afternotok aftercorr singleton"
_UNNAMED = ("", "root", "(null)", "ALL", "N/A")


class _Aliases(dict[str, str]):
    """`user1`, `user2` and so on, in the order of first use."""

    def __init__(self, stem: str) -> None:
        self._stem = stem

    def __missing__(self, name: str) -> str:
        return name if name in _UNNAMED else self.setdefault(name, f"{self._stem}{len(self) + 1}")

    def of_list(self, names: str) -> str:
        """A minus, by which a reservation shuts someone out, stays."""
        return re.sub(r"[^,-][^,]*", lambda name: self[name[0]], names)


def anonymised(texts: Mapping[str, str]) -> dict[str, str]:
    users, accounts, groups = _Aliases("user"), _Aliases("account"), _Aliases("group")
    jobs, reservations = _Aliases(""), _Aliases("reservation")
    people: dict[str, Edit] = {
        **dict.fromkeys(("User", "Users"), users.of_list),
        **dict.fromkeys(("Account", "Accounts", "AllowAccounts", "DenyAccounts"), accounts.of_list),
        **dict.fromkeys(("ParentName", "Par Name"), accounts.of_list),
        **dict.fromkeys(("Groups", "AllowGroups"), groups.of_list),
    }
    # Numbered by their first job, since Slurm's own order is the alphabet's.
    for name in ("sacct.txt", "associations.txt"):
        _edit_table(texts[name], people)

    def owned(names: str) -> str:
        """Partitions and QOS keep their names, unless these are an account's or a user's."""
        return ",".join(accounts.get(each) or users.get(each) or each for each in names.split(","))

    nodes = "".join(map(_node_line, texts["nodes.txt"].splitlines()))
    known = set(_WORD.findall(f"{nodes} {_SLURMS_WORDS}".lower()))
    edits: dict[str, Edit] = {
        **people,
        **dict.fromkeys(("Partition", "PartitionName", "Partitions", "Alternate"), owned),
        **dict.fromkeys(("QOS", "QoS", "Def QOS", "AllowQos", "DenyQos", "Preempt"), owned),
        **dict.fromkeys(("Reservation", "ReservationName"), reservations.__getitem__),
        "Cluster": lambda _: "cluster",
        "AllocNodes": lambda _: "ALL",
        # Predictors take `run_17` to be like `run_18`, and a bare number to be like no other.
        "JobName": cache(lambda name: jobs[name if name.isdigit() else re.sub(r"\d+", "#", name)]),
        "State": lambda state: state.partition(" by ")[0],
        "SubmitLine": cache(lambda line: _scheduling_options(line, known, owned)),
    }
    particular: dict[str, dict[str, Edit]] = {
        "sacct.txt": {},
        "associations.txt": {},
        "qos.txt": {"Name": owned},
        "past-reservations.txt": {"Name": reservations.__getitem__},
        "events.txt": dict.fromkeys(("Reason", "User"), lambda _: ""),
    }
    settings = filter(_SETTINGS.fullmatch, texts["config.txt"].splitlines())
    return {
        "config.txt": "\n".join(["ClusterName = cluster", *settings, ""]),
        "nodes.txt": _edit_pairs(nodes, edits),
        "partitions.txt": _edit_pairs(texts["partitions.txt"], edits),
        "reservations.txt": _edit_pairs(_FREE_TEXT.sub("", texts["reservations.txt"]), edits),
        **{name: _edit_table(texts[name], edits | own) for name, own in particular.items()},
    }


def _node_line(line: str) -> str:
    pairs = _FREE_TEXT.sub("", line).split()
    kept = [pair for pair in pairs if _NODE.fullmatch(pair.partition("=")[0])]
    return " ".join(kept) + "\n" if kept else ""


def _edit_pairs(text: str, edits: Mapping[str, Edit]) -> str:
    return re.sub(r"(\w+)=(\S*)", lambda at: f"{at[1]}={edits.get(at[1], str)(at[2])}", text)


def _edit_table(text: str, edits: Mapping[str, Edit]) -> str:
    header, *lines = text.removesuffix("\n").split("\n")
    headings = header.split("|")
    edited = [header]
    # The one column whose text may hold the separator.
    free = next((headings.index(name) for name in ("Constraints", "Reason") if name in headings), 0)
    for line in lines:
        cells = line.split("|")
        stop = free + 1 + len(cells) - len(headings)
        if stop > free:  # else it is a piece of free text that held a line break
            cells[free:stop] = ["|".join(cells[free:stop])]
            pairs = zip(headings, cells, strict=True)
            edited.append("|".join(edits.get(heading, str)(cell) for heading, cell in pairs))
    return "\n".join([*edited, ""])


def _scheduling_options(line: str, known: set[str], owned: Edit) -> str:
    """A script's own arguments look like options, so a value stays only if its words are known."""
    command = re.match(r"(?:\S*/)?(sbatch|salloc|srun)\b", line)
    kept = [command[1] if command else "sbatch"]
    for flag, option, value in _OPTION.findall(line):
        if known.issuperset(_WORD.findall(value.lower())):
            kept.append(flag or option + owned(value))
    return " ".join(kept)
