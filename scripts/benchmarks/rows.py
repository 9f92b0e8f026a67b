"""The benchmark's rows: an input, heppr's configuration, the peers and the targets."""

from dataclasses import dataclass, field, replace
from typing import Any

from benchmarks.inputs import Input
from benchmarks.peers.jobs import FLAVOURS, PREDICTIONS, SCORES, TAGGERS, TARGETS, TRAININGS
from benchmarks.programs import AWKWARD, COMPILED, FTAG, ITERATE, RDATAFRAME, SKLEARN, SKLEARN_WHOLE, Peer

_POINTS = {"working_points": [{"signal_efficiency": target} for target in TARGETS]}
_STANDARD = {"weight": "weight", "cut": "pt > 30 && abs(eta) < 2.5", "discriminants": list(SCORES)} | _POINTS
_FLAVOURS = [{"name": name, "cut": f"Jet_hadronFlavour == {code}"} for name, code in FLAVOURS.items()]

# heppr's configuration for each job that the peers know, without its files.
JOBS: dict[str, dict[str, Any]] = {
    "standard": _STANDARD,
    "many": _STANDARD | {"discriminants": TRAININGS},
    "jets": {
        "weight": "genWeight",
        "cut": "Jet_pt > 20 && abs(Jet_eta) < 2.4",
        "signal": _FLAVOURS[0],
        "background": _FLAVOURS[1:],
        "discriminants": TAGGERS,
    }
    | _POINTS,
    "classes": {"classes": [{"name": f"c{n}", "cut": f"label == {n}", "score": f"p_{n}"} for n in range(10)]},
    "regression": {"weight": "weight", "target": "energy", "predictions": PREDICTIONS},
}

_SEARCH = {
    "signal": {"expected_yield": 500},
    "background": {"expected_yield": 100_000},
    "optimize": {"figure_of_merit": "asimov", "background_uncertainty": 0.1, "categories": 4},
}
_REFEREE = {
    "reference": "bdt",
    "versus": {"name": "pt", "bins": 10, "range": [30, 330]},
    "variations": [
        {"name": name, "up": {"weight": f"weight * (1 + {shift})"}, "down": {"weight": f"weight / (1 + {shift})"}}
        for name, shift in {"pt_slope": "0.0005 * pt", "eta_slope": "0.02 * abs(eta)"}.items()
    ],
}


@dataclass(frozen=True)
class Target:
    """The speed-up that is required over the fastest of some peers."""

    peers: tuple[Peer, ...]
    speed_up: float


@dataclass(frozen=True)
class Row:
    """One job on one input.

    Attributes
    ----------
    base
        In place of peers: the row whose results this one must reproduce, and whose time is its unit.
    slow_down, megabytes
        The most that heppr may take, in that unit of time and in memory.
    """

    name: str
    title: str
    input: Input
    targets: tuple[Target, ...] = ()
    job: str = "standard"
    extra: dict[str, Any] = field(default_factory=dict)
    base: str | None = None
    slow_down: float | None = None
    megabytes: float | None = None


_FILES = Input("standard", 40_000_000, split=True)
_FASTEST = (ITERATE, COMPILED)


def _standard(name: str, title: str, speed_up: float, peers: tuple[Peer, ...] = _FASTEST, **changes: Any) -> Row:
    return Row(name, f"Standard job, {title}", replace(_FILES, **changes), (Target(peers, speed_up),), megabytes=400)


def _format(name: str, title: str, ending: str, reader: str) -> Row:
    peer = replace(SKLEARN, title=f"{reader} + scikit-learn")
    return Row(name, f"{title}, 10 million entries", Input("standard", 10**7, True, ending=ending), _beside(3, peer))


def _beside(speed_up: float, *peers: Peer) -> tuple[Target, ...]:
    return (Target(peers, speed_up),)


_BOTH_SCRIPTS = _beside(5, SKLEARN_WHOLE) + _beside(5, replace(SKLEARN, title=f"{SKLEARN.title}, main metrics only"))

ROWS = {
    row.name: row
    for row in [
        _standard("zlib", "zlib", 2.5, (SKLEARN, FTAG, ITERATE, AWKWARD, RDATAFRAME, COMPILED)),
        Row("search", "With normalisation, best cut and four categories", _FILES, extra=_SEARCH, base="zlib"),
        Row(
            "referee",
            "With a reference, a `versus` of ten bins and two weight variations",
            _FILES,
            extra=_REFEREE,
            base="zlib",
            slow_down=3,
            megabytes=1000,
        ),
        Row("tenfold", "Ten times the entries", replace(_FILES, copies=10), base="zlib", slow_down=10, megabytes=400),
        _standard("zlib-uproot", "zlib, written by uproot", 2.5, by_root=False),
        _standard("zstd", "zstd", 2, compression="zstd"),
        _standard("zstd-uproot", "zstd, written by uproot", 2, compression="zstd", by_root=False),
        _standard("rntuple", "RNTuple with zstd", 2, compression="zstd", layout="rntuple"),
        _standard("lz4", "lz4, three branches rounded", 1.5, compression="lz4", model="coarse"),
        _standard("lzma", "LZMA", 1.5, compression="lzma"),
        _standard("uncompressed", "uncompressed", 1.5, compression="none"),
        _standard("baskets", "zlib in 32 kB baskets", 1.5, layout="small-baskets"),
        Row(
            "jets",
            "20 million jets in jagged branches",
            Input("jets", 4_000_000),
            _beside(2, AWKWARD, COMPILED),
            "jets",
        ),
        Row(
            "wide",
            "100 NanoAOD-like files of 1,500 branches",
            Input("wide", 10_000, copies=100, distinct=10),
            _beside(5, ITERATE) + _beside(1, COMPILED),
            "jets",
        ),
        Row("classes", "Ten classes, 2 million entries", Input("classes", 2_000_000), _BOTH_SCRIPTS, "classes"),
        Row(
            "regression",
            "Regression, 10 million entries",
            Input("regression", 10**7),
            _BOTH_SCRIPTS,
            "regression",
        ),
        Row("many", "20 discriminants, 4 million entries", Input("many", 4_000_000, True), _beside(5, SKLEARN), "many"),
        Row("small", "100,000 entries", Input("standard", 100_000, True), _beside(1.5, SKLEARN)),
        _format("parquet", "Parquet", "parquet", "pandas"),
        _format("hdf5", "HDF5", "h5", "h5py"),
        _format("npz", "npz", "npz", "NumPy"),
        _format("csv", "CSV", "csv", "pandas"),
    ]
}
