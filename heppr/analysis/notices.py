"""What a reader of the numbers must know, and what the numbers say."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Notice:
    """A fixed code for scripts, and a message for people."""

    code: str
    message: str


@dataclass(frozen=True)
class Evidence:
    """Where a reader can check a finding.

    Attributes
    ----------
    table
        The name of the table that has its numbers.
    figures
        The kinds of figure that show it. The first that the job has is taken.
    subjects
        The names of the signal, score, variable and working point that it is of. A figure is of no others.
    """

    table: str = ""
    figures: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finding:
    """One sentence with its number, which claims no more than its test does.

    Attributes
    ----------
    rank
        Those of a lower rank come first: 0 is the result of the whole job, 1 a main answer or a sign of trouble, 2 a
        check that passed, and 3 a detail.
    evidence
        Its link in the report leads there, and the figure of an opening finding is drawn by default. Without it, the
        first table and the first figure of its study serve.
    """

    text: str
    rank: int = 2
    evidence: Evidence | None = field(default=None, kw_only=True, repr=False, compare=False)


def abridged(notices: Sequence[Notice]) -> list[str]:
    """Return the messages to show, with a count in place of all but the first two of each kind."""
    messages = []
    for code in dict.fromkeys(notice.code for notice in notices):
        alike = [notice.message for notice in notices if notice.code == code]
        messages += (
            alike if len(alike) <= 3 else [alike[0], f"{alike[1]} results.json has {len(alike) - 2} more of this kind."]
        )
    return messages


def listed(items: Sequence[str], most: int = 6) -> str:
    """Join the first few of some words."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
