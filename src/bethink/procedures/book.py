"""One scope's rows, open for writing."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, bindparam, select, text, update

from bethink.errors import NotFoundError
from bethink.procedures.results import Run, VerdictBy
from bethink.procedures.tables import COUNTS, procedures, runs, scopes
from bethink.storage.schema import AnyRow, Time

_NEXT_REVISION = text("""
    INSERT INTO bethink_scopes AS held (project, scope, epoch, revision) VALUES (:project, :scope, :epoch, 1)
    ON CONFLICT (project, scope) DO UPDATE SET revision = held.revision + 1
    RETURNING revision
""")
_TALLY = text(f"""
    INSERT INTO bethink_tallies AS held
        (project, scope, procedure, request, revision, last_run_at, last_success_at, {", ".join(COUNTS)})
    VALUES (:project, :scope, :procedure, :request, :revision, :run_at, :success_at, :{", :".join(COUNTS)})
    ON CONFLICT (project, scope, procedure, request) DO UPDATE SET
        revision = :revision,
        last_run_at = COALESCE(excluded.last_run_at, held.last_run_at),
        last_success_at = COALESCE(excluded.last_success_at, held.last_success_at),
        {", ".join(f"{name} = held.{name} + excluded.{name}" for name in COUNTS)}
""").bindparams(bindparam("run_at", type_=Time), bindparam("success_at", type_=Time))


def in_scope(table: Table) -> tuple[ColumnElement[bool], ...]:
    """For statements that are built once, and run with `Book.key`."""
    return table.c.project == bindparam("of_project"), table.c.scope == bindparam("of_scope")


_VERDICTS = (
    select(*runs.c["agent_verdict", "judge_score", "human_verdict"])
    .where(*in_scope(runs), runs.c.procedure == bindparam("of_id"))
    .order_by(runs.c.occurred_at.desc())
    .limit(50)
)
PROCEDURE = select(procedures).where(*in_scope(procedures), procedures.c.id == bindparam("of_id"))
SET_PROCEDURE = update(procedures).where(*in_scope(procedures), procedures.c.id == bindparam("of_id"))


@dataclass(frozen=True, slots=True)
class Book:
    connection: Connection
    project: str
    scope: str
    revision: int

    @classmethod
    def open(cls, connection: Connection, project: str, scope: str) -> "Book":
        """Locks the scope until the commit, so that twins which arrive together make one procedure."""
        place = {"project": project, "scope": scope, "epoch": secrets.token_hex(8)}
        return cls(connection, project, scope, connection.execute(_NEXT_REVISION, place).scalar_one())

    @property
    def place(self) -> dict[str, Any]:
        return {"project": self.project, "scope": self.scope}

    @property
    def stamp(self) -> dict[str, Any]:
        """The columns of a new row that the index follows."""
        return self.place | {"revision": self.revision}

    def key(self, id: str | None = None) -> dict[str, Any]:
        return {"of_project": self.project, "of_scope": self.scope, "of_id": id}

    def procedure(self, id: str) -> AnyRow | None:
        return self.connection.execute(PROCEDURE, self.key(id)).first()

    def held(self, id: str) -> AnyRow:
        """A procedure that must be there."""
        if (row := self.procedure(id)) is None:
            raise NotFoundError("id: this scope has no such procedure.")
        return row

    def count(self, rows: Sequence[Mapping[Any, Any]], times: int) -> None:
        """Adds runs' rows to their tallies, or with -1 takes them out. Call it once the table has the change."""
        changes, failures = [], Counter[str]()
        for run in rows:
            success, by = verdict(run)
            judged, at = by != "agent", run["occurred_at"] if times > 0 else None
            counts = {"runs": 1, "successes": success, "judged": judged, "judged_successes": judged and success}
            change = self._change(run["procedure"], run["request"], **{name: times * n for name, n in counts.items()})
            changes.append(change | {"run_at": at, "success_at": at if success else None})
            # A tally for a procedure that has gone would never be deleted, and would keep the run's request.
            if success and run["suggested"] not in (None, run["procedure"]) and self.procedure(run["suggested"]):
                changes.append(self._change(run["suggested"], run["request"], passed_over=times))
            failures[run["procedure"]] += times * (not success)
        self.connection.execute(_TALLY, changes)
        for procedure, more in failures.items():
            key = self.key(procedure)
            latest = self.connection.execute(_VERDICTS, key).mappings().all()
            streak = len(list(takewhile(lambda row: not verdict(row)[0], latest)))
            if streak == len(latest):  # it may reach back past the runs that were read, or that pruning left
                streak = max(streak, self.held(procedure).streak + more)
            self.connection.execute(SET_PROCEDURE, key | {"streak": streak, "revision": self.revision})

    def _change(self, procedure: str, request: str, **counts: int) -> dict[str, Any]:
        nothing = dict.fromkeys(COUNTS, 0) | {"run_at": None, "success_at": None}
        return self.stamp | {"procedure": procedure, "request": request} | nothing | counts

    def invalidate(self) -> None:
        """Has every process load the scope anew, after rows were deleted."""
        self.connection.execute(update(scopes).filter_by(**self.place).values(epoch=secrets.token_hex(8)))


def verdict(run: Mapping[Any, Any]) -> tuple[bool, VerdictBy]:
    """Whether a run succeeded, and who says so: a person if one did, else the judge, else the agent."""
    if run["human_verdict"] is not None:
        return run["human_verdict"], "person"
    if run["judge_score"] is not None:
        return run["judge_score"] >= 0.5, "judge"
    return run["agent_verdict"], "agent"


def to_run(row: AnyRow) -> Run:
    source = row.source, row.duration, row.occurred_at
    return Run(
        row.id, row.procedure, row.outcome, row.subject, *verdict(row._mapping), row.judge_score, row.ratings, *source
    )
