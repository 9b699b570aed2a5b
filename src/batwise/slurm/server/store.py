"""The server's history, in SQLite. Each poll is one transaction, so a crash loses nothing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from batwise.errors import BatwiseError
from batwise.prediction.wait.slurm import Reading, utc_offset
from batwise.prediction.wait.timeline import COLUMNS, LABELS, Timeline

_VERSION = 1
_MOST_JOBS = 300_000
"""The latest jobs that are read back, which bounds the time of a poll and of training."""
_FIELDS = ", ".join(f'"{name}"' for name in ("id", *COLUMNS))
_MARKS = ", ".join("?" * (1 + len(COLUMNS)))
# Slurm's ids wrap around and a requeued job keeps its id, so an id alone names no run.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS ended ({_FIELDS}, UNIQUE ("end", id, submit));
CREATE TABLE IF NOT EXISTS present ({_FIELDS});
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch(mode=0o600)
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise BatwiseError(f"{path}: format version {version} is unknown; upgrade batwise")
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(_SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise BatwiseError(f"{self._path}: {error}") from error

    def last_end(self) -> float | None:
        with self._transaction() as database:
            return database.execute('SELECT max("end") FROM ended').fetchone()[0]

    def add(self, reading: Reading, forget_before: float) -> None:
        with self._transaction() as database:
            database.executemany(
                f"INSERT OR REPLACE INTO ended VALUES ({_MARKS})", _rows(reading.ended)
            )
            database.execute('DELETE FROM ended WHERE "end" < ?', (forget_before,))
            if reading.present is not None:
                database.execute("DELETE FROM present")
                database.executemany(
                    f"INSERT INTO present VALUES ({_MARKS})", _rows(reading.present)
                )

    def timeline(self) -> Timeline:
        latest = f'SELECT * FROM ended ORDER BY "end" DESC LIMIT {_MOST_JOBS}'
        with self._transaction() as database:
            rows = database.execute(f"SELECT * FROM ({latest}) UNION ALL SELECT * FROM present")
            jobs = pd.DataFrame(rows.fetchall(), columns=["id", *COLUMNS], dtype=object)
        numbers = {name: float for name in COLUMNS if name not in LABELS}
        return Timeline.of_jobs("the cluster", jobs.astype(numbers), utc_offset())


def _rows(jobs: pd.DataFrame) -> list[list[object]]:
    return jobs.to_numpy(object).tolist()
