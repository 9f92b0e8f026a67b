"""The names under which each workflow's scores and totals are filled and stored."""

from heppr.fill.requests import NOMINAL, Key, Kind

PREDICTION = "prediction"
TARGET = "target"
GENERATED = "generated"
"""The variant that reads another tree or a histogram, whole, for the sum of generator weights."""


def class_score(name: str) -> str:
    """Name a class's own score."""
    return f"class {name!r}"


def pair_score(signal: str, background: str) -> str:
    """Name p_i/(p_i + p_j)."""
    return f"pair {signal!r} {background!r}"


def residual(name: str) -> str:
    """Name prediction − target."""
    return f"residual {name!r}"


def response(name: str) -> str:
    """Name prediction/target."""
    return f"response {name!r}"


def variant(variation: str, direction: str) -> str:
    """Name one direction of a variation."""
    return f"{variation} {direction}"


def before_cuts(sample: str, score: str) -> Key:
    """The totals of all entries."""
    return Key(sample, NOMINAL, Kind.TOTALS, score, "before cuts")


def before_split(sample: str, score: str) -> Key:
    """The totals of test and training entries together, and any that are neither."""
    return Key(sample, NOMINAL, Kind.TOTALS, score, "before split")


def generated(sample: str, *, own_tree: bool) -> Key:
    """The sum of generator weights."""
    return Key(sample, NOMINAL if own_tree else GENERATED, Kind.TOTALS, detail="generated")


def shared(sample: str, score: str) -> Key:
    """The entries that more than one of the samples from this one's files select."""
    return Key(sample, NOMINAL, Kind.TOTALS, score, "shared")
