"""A row of the benchmark, its measurements, and how a target is judged."""

import enum
import statistics
from collections.abc import Callable
from dataclasses import dataclass


class Role(enum.Enum):
    """How an entry is compared with its row's subject, and so what its target limits."""

    SUBJECT = enum.auto()  # procstart; its value is at most the target
    FLOOR = enum.auto()  # subject / entry is at most the target
    PEER = enum.auto()  # entry / subject is at least the target
    BASE = enum.auto()  # subject - entry is at most the target
    CONTEXT = enum.auto()  # not compared


@dataclass(frozen=True)
class Entry:
    role: Role
    label: str
    command: list[str]
    target: float | None = None
    per: int = 1  # the items in one run
    method: str | None = None  # for PROCSTART_METHOD
    busy: bool = False  # whether the other cores spin during its turns


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    entries: list[Entry]  # the subject comes first
    unit: str = "ns"  # or "bytes", "copies" or "cores"
    memory: int = 0  # the bytes that its programs need together, if that is much
    note: Callable[[list[float]], str] | None = None  # a remark on the entries' medians
    pauses: bool = False  # whether its turns sleep, so that their CPU time cannot be told


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    seconds: float  # a row takes further rounds until this time is spent
    rows: list[Row]


def quartiles(values: list[float]) -> list[float]:
    return statistics.quantiles(values, method="inclusive") if len(values) > 1 else values * 3


def compare(role: Role, subject: float, value: float) -> float:
    if role is Role.FLOOR:
        return subject / value
    if role is Role.PEER:
        return value / subject
    return subject - value if role is Role.BASE else value


@dataclass(frozen=True)
class Figure:
    """An entry's value in each round, beside the subject's."""

    entry: Entry
    values: list[float]
    subject_values: list[float]
    cores: float  # CPU time over wall time, in all of its turns together

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def cpu(self) -> float:
        """The CPU time that goes with the median, of all processes and threads."""
        return self.median * self.cores

    @property
    def spread(self) -> float:
        """Half of the range between the quartiles, as a share of the median."""
        low, _, high = quartiles(self.values)
        return (high - low) / 2 / abs(self.median) if self.median else 0

    @property
    def comparison(self) -> float:
        return compare(self.entry.role, statistics.median(self.subject_values), self.median)

    @property
    def met(self) -> bool | None:
        target = self.entry.target
        if target is None:
            return None
        value = self.comparison
        return value >= target if self.entry.role is Role.PEER else value <= target

    @property
    def close(self) -> bool:
        """Whether a quarter of the rounds or more fell on each side of the target."""
        rounds = zip(self.subject_values, self.values)
        low, _, high = quartiles([compare(self.entry.role, *pair) for pair in rounds])
        return self.entry.target is not None and low < self.entry.target < high


@dataclass(frozen=True)
class Result:
    row: Row
    figures: list[Figure]
    skipped: str = ""  # why there are no figures
