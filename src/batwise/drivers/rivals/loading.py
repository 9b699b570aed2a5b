"""Recognise a pybatsim scheduler's file, and make a scheduler of it as pybatsim's launcher does."""

import ast
import importlib.util
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath


class Rival:
    """A pybatsim scheduler's file, with the options that the launcher's `-o` would give it."""

    def __init__(self, path: StrPath, options: Mapping[str, Any] | str | None = None) -> None:
        self.path = Path(path).absolute()
        self.name = self.path.stem
        self.options = policy_options(options)

    def scheduler(self, scratch: Path) -> Any:
        """A new one, from a new run of the file."""
        from batsim import sched  # pybatsim is slow to import
        from batsim.batsim import BatsimScheduler

        options = json.loads(json.dumps(self.options))
        defined = self._definitions()
        made = defined.get(_class_name(self.path))
        if made is None:
            bases = BatsimScheduler, sched.Scheduler
            own = [
                each
                for each in defined.values()
                if isinstance(each, type)
                and issubclass(each, bases)
                and each.__module__ == defined["__name__"]
            ]
            if len(own) != 1:
                raise BatwiseError(
                    f"{self.path}: pybatsim looks for a scheduler named {_class_name(self.path)}"
                )
            made = own[0]
        if isinstance(made, FunctionType):
            made = sched.as_scheduler()(made)
        if isinstance(made, type) and issubclass(made, sched.Scheduler):
            # Else it would replace out_events.csv in the working folder.
            scheduler = made({"export-prefix": str(scratch / "rival"), **options})()
            # This interface cannot start a job at time 0. The step is the one that it takes after
            # each decision, and is lost in any later time.
            scheduler.onBeforeEvents = lambda: scheduler.bs.consume_time(1e-21)
            return scheduler
        return made(options)

    def _definitions(self) -> dict[str, Any]:
        """Its neighbours can be imported by name, and relative to its folder."""
        name = f"{self.path.parent.name.replace('.', '_')}.{self.name}"
        spec = importlib.util.spec_from_file_location(name, self.path)
        if spec is None:
            raise BatwiseError(f"{self.path}: a pybatsim scheduler is a .py file")
        module = importlib.util.module_from_spec(spec)
        search, earlier = sys.path.copy(), sys.modules.get(name)
        sys.path[:0] = str(self.path.parents[0]), str(self.path.parent.parent)
        sys.modules[name] = module  # dataclasses look their module up
        try:
            exec(compile(self.path.read_bytes(), self.path, "exec"), vars(module))
        finally:
            sys.path[:] = search
            del sys.modules[name]
            if earlier:
                sys.modules[name] = earlier
        return vars(module)


def policy_options(given: Mapping[str, Any] | str | None) -> dict[str, Any]:
    try:
        options = json.loads(given if isinstance(given, str) else json.dumps(dict(given or {})))
    except (TypeError, ValueError) as error:
        raise BatwiseError(f'the policy\'s options must be JSON, as {{"a": 1}}: {error}') from error
    if not isinstance(options, dict):
        raise BatwiseError(f'the policy\'s options must be a JSON object, as {{"a": 1}}: {given}')
    return options


def is_rival(path: StrPath) -> bool:
    """Whether a Python file is written for pybatsim. The file is not run."""
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return False
    if any(getattr(node, "name", None) == "order" for node in tree.body):
        return False
    packages, names = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            packages |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            packages.add((node.module or "").partition(".")[0])
        elif isinstance(node, ast.ClassDef) and node.bases:
            names |= {node.name, *(ast.unparse(base).rpartition(".")[2] for base in node.bases)}
    if "batwise" in packages:
        return bool({"PresetScheduler", "BatsimScheduler"} & names)
    # A subclass of a neighbour's scheduler need not import pybatsim itself.
    return "batsim" in packages or _class_name(Path(path)) in names


def _class_name(path: Path) -> str:
    return path.stem[:1].upper() + path.stem[1:]
