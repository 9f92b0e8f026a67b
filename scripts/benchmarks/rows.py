"""The benchmark's rows: an input, heppr's configuration, and the peers."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.inputs import Input
from benchmarks.peers import jobs, same_search
from benchmarks.peers.jobs import FLAVOURS, PREDICTIONS, SCORES, TAGGERS, TARGETS, TRAININGS
from benchmarks.programs import (
    AWKWARD,
    BY_HAND,
    CABINETRY,
    COLUMNAR,
    COMPILED,
    FTAG,
    ITERATE,
    PREDICTION,
    RDATAFRAME,
    SKLEARN,
    SKLEARN_WHOLE,
    TMVA_READER,
    XGBOOST,
    Peer,
)

_POINTS = {"working_points": [{"signal_efficiency": target} for target in TARGETS]}
_STANDARD = {"weight": "weight", "cut": "pt > 30 && abs(eta) < 2.5", "discriminants": list(SCORES)} | _POINTS
_FLAVOURS = [{"name": name, "cut": f"Jet_hadronFlavour == {code}"} for name, code in FLAVOURS.items()]


def _analysis(variations: int) -> dict[str, Any]:
    return _POINTS | {
        "weight": " * ".join(["weight", *jobs.FACTORS]),
        "cut": "pt > 30",
        "discriminants": list(SCORES),
        "variations": [
            {"name": name} | {side: {factor: f"{slope:g} * {factor} {1 - slope:+g}"} for side, slope in slopes.items()}
            for name, (factor, slopes) in jobs.variations(variations).items()
        ],
        "optimize": {"categories": 4},
        "exports": ["pyhf"],
    }


_REGIONS = [{"name": name, "cut": f"pt > {low} && pt <= {high}"} for name, (low, high) in jobs.REGIONS.items()]
_MODEL = {"weight": "weight", "discriminants": ["bdt"], "variables": []} | _POINTS
_SCALED_INPUTS = [
    {"name": f"{name}_scale"} | {side: {name: f"{scale} * {name}"} for side, scale in jobs.INPUT_SCALES.items()}
    for name in jobs.VARIED_INPUTS
]

_JES = {"name": "jes"} | {
    side: {name: f"{name} * (1 + {sign} * Jet_jesUncertainty)" for name in jobs.JES_SHIFTED}
    for side, sign in jobs.JES_SIGNS.items()
}
_NANO = _POINTS | {
    "aliases": {"good": "Jet_pt > 30 && abs(Jet_eta) < 2.4", "jets": "Sum$(good)"},
    "weight": "genWeight * puWeight",
    "cut": "HLT_IsoMu24 && MET_pt > 20 && good",
    "discriminants": ["bdt"],
    "variables": [{"expression": "Jet_pt", "bins": 20, "range": [30, 330]}],
    "regions": [{"name": name, "cut": f"{low} <= jets <= {high}"} for name, (low, high) in jobs.JET_REGIONS.items()],
    "variations": [_JES],
}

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
    "classifiers": {
        "classes": [{"name": f"c{n}", "cut": f"label == {n}"} for n in range(10)],
        "classifiers": [{"name": name, "scores": name + "_{index}"} for name in jobs.CLASSIFIERS],
    },
    "forest": _MODEL,
    "varied_forest": _MODEL | {"variations": _SCALED_INPUTS},
    "regression": {"weight": "weight", "target": "energy", "predictions": PREDICTIONS},
    "analysis": _analysis(20),
    "regions": _analysis(20) | {"regions": _REGIONS},
    "samples": {key: value for key, value in _analysis(0).items() if key != "variations"},
    "systematics": _analysis(100),
    "nano": _NANO,
}

_PDF_SET = {
    "name": "pdf",
    "up": {"weight": "weight * LHEPdfWeight[{member}]"},
    "each": {"member": {"from": 0, "to": jobs.PDF_MEMBERS - 1}},
    "merge": "quadrature",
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
class Row:
    """One job on one input.

    Attributes
    ----------
    peers
        Groups of peers. heppr's time is set beside that of the fastest in each group.
    base
        In place of peers: the row whose results this one must reproduce, and whose time is its unit.
    """

    name: str
    title: str
    input: Input
    peers: tuple[tuple[Peer, ...], ...] = ()
    job: str = "standard"
    extra: dict[str, Any] = field(default_factory=dict)
    base: str | None = None

    @property
    def needs_root(self) -> bool:
        """Whether its input cannot be made without ROOT."""
        return self.input.trained == jobs.TMVA_MODEL

    def configuration(self, parts: dict[str, list[Path]]) -> dict[str, Any]:
        """Return heppr's configuration, given the files of each part of the input."""
        if self.job == "given_bins":
            return same_search.for_heppr(same_search.by_process([path for paths in parts.values() for path in paths]))
        config = JOBS[self.job] | self.extra
        for part, paths in parts.items():
            listed: dict[str, Any] = {"files": list(map(str, paths))}
            if part == "data":
                config["observed"] = listed | {"blind": False}
            elif part == "simulation":
                bottom, *others = (flavour | listed | {"scale": jobs.NANO_SCALE} for flavour in _FLAVOURS)
                config |= {"signal": bottom, "background": others}
            elif self.input.samples:
                role, group = (
                    ("signal", {}) if jobs.is_signal(part) else ("background", {"group": jobs.process_of(part)})
                )
                config[role] = [*config.get(role, []), {"name": part, "scale": jobs.scale_of(part)} | group | listed]
            else:
                config |= {part: config.get(part, {}) | listed} if self.input.split else listed
        if self.input.trained:
            config["models"] = {"bdt": str(next(iter(parts.values()))[0].with_name(self.input.trained))}
        return config


_FILES = Input("standard", 40_000_000, split=True)
_FOREST = Input("inputs", 5_000_000, split=True, compression="zstd")
_ANALYSIS = Input("analysis", 6_000_000, compression="zstd", by_root=False, samples=24)
_LARGE_ANALYSIS = replace(_ANALYSIS, entries=48_000_000)
_WITH_PDF = replace(_ANALYSIS, model="with_pdf", entries=1_200_000, copies=8)
_JETS = Input("jets", 4_000_000)


def _standard(name: str, title: str, peers: tuple[Peer, ...] = (ITERATE, COMPILED), **changes: Any) -> Row:
    return Row(name, f"Standard job, {title}", replace(_FILES, **changes), (peers,))


def _format(name: str, title: str, ending: str, reader: str) -> Row:
    peer = replace(SKLEARN, title=f"{reader} + scikit-learn")
    return Row(name, f"{title}, 10 million entries", Input("standard", 10**7, True, ending=ending), _each(peer))


def _each(*peers: Peer) -> tuple[tuple[Peer, ...], ...]:
    return tuple((peer,) for peer in peers)


_MAIN_METRICS = replace(SKLEARN, title=f"{SKLEARN.title}, main metrics only")
_BOTH_SCRIPTS = _each(SKLEARN_WHOLE, _MAIN_METRICS)

ROWS = {
    row.name: row
    for row in [
        _standard("zlib", "zlib", (SKLEARN, FTAG, ITERATE, AWKWARD, RDATAFRAME, COMPILED)),
        Row("search", "With normalisation, best cut and four categories", _FILES, extra=_SEARCH, base="zlib"),
        Row(
            "referee",
            "With a reference, a `versus` of ten bins and two weight variations",
            _FILES,
            extra=_REFEREE,
            base="zlib",
        ),
        Row("tenfold", "Ten times the entries", replace(_FILES, copies=10), base="zlib"),
        _standard("zlib-fourfold", "zlib, four times the entries", entries=160_000_000),
        _standard("zstd-fourfold", "zstd, four times the entries", compression="zstd", entries=160_000_000),
        _standard("zlib-uproot", "zlib, written by uproot", by_root=False),
        _standard("zstd", "zstd", compression="zstd"),
        _standard("zstd-uproot", "zstd, written by uproot", compression="zstd", by_root=False),
        _standard("rntuple", "RNTuple with zstd", compression="zstd", layout="rntuple"),
        _standard("lz4", "lz4, three branches rounded", compression="lz4", model="coarse"),
        _standard("lzma", "LZMA", compression="lzma"),
        _standard("uncompressed", "uncompressed", compression="none"),
        _standard("baskets", "zlib in 32 kB baskets", layout="small-baskets"),
        Row(
            "analysis",
            "Analysis job: 24 samples, 20 variations, written by uproot",
            _ANALYSIS,
            _each(BY_HAND),
            "analysis",
        ),
        Row("analysis-regions", "Analysis job in four regions", _ANALYSIS, _each(BY_HAND), "regions"),
        Row("cabinetry", "A search in given bins, from trees to limit", _ANALYSIS, _each(CABINETRY), "given_bins"),
        Row("analysis-large", "Analysis job, 2 million entries a sample", _LARGE_ANALYSIS, _each(BY_HAND), "analysis"),
        Row("regions-large", "The same in four regions", _LARGE_ANALYSIS, _each(BY_HAND), "regions"),
        Row("without-pdf", "Analysis job, 400,000 entries a sample", _WITH_PDF, job="analysis"),
        Row(
            "pdf",
            "Analysis job with 100 PDF weights as well",
            _WITH_PDF,
            job="analysis",
            extra={"variations": [*JOBS["analysis"]["variations"], _PDF_SET]},
            base="without-pdf",
        ),
        Row(
            "samples",
            "600 samples of 2,000 entries, written by uproot",
            replace(_ANALYSIS, samples=600, entries=1_200_000),
            _each(BY_HAND),
            "samples",
        ),
        Row(
            "systematics",
            "200 samples of 10,000 entries with 100 variations, written by uproot",
            replace(_ANALYSIS, samples=200, entries=2_000_000),
            _each(BY_HAND),
            "systematics",
        ),
        Row("jets", "20 million jets in jagged branches", _JETS, ((AWKWARD, COMPILED),), "jets"),
        Row("jets-tenfold", "200 million jets", replace(_JETS, entries=40_000_000), ((AWKWARD, COMPILED),), "jets"),
        Row(
            "wide",
            "100 NanoAOD-like files of 1,500 branches",
            Input("wide", 10_000, copies=100, distinct=10),
            _each(ITERATE, COMPILED),
            "jets",
        ),
        Row(
            "nano",
            "NanoAOD-like files: a per-jet model, two regions, data and shifted jets",
            Input("nano", 500_000, compression="zstd", copies=8, trained=jobs.JET_MODEL, with_data=True),
            _each(COLUMNAR),
            "nano",
        ),
        Row("classes", "Ten classes, 2 million entries", Input("classes", 2_000_000), _BOTH_SCRIPTS, "classes"),
        Row(
            "classifiers",
            "Two classifiers of ten classes, 2 million entries",
            Input("classifiers", 2_000_000),
            _each(_MAIN_METRICS),
            "classifiers",
        ),
        Row(
            "xgboost",
            "400 XGBoost trees on 5 million entries",
            replace(_FOREST, trained=jobs.XGBOOST_MODEL),
            _each(XGBOOST, PREDICTION),
            "forest",
        ),
        Row(
            "forest-variations",
            "300 XGBoost trees of depth 5 on 3 million entries, five inputs varied up and down",
            replace(_FOREST, entries=3_000_000, trained=jobs.VARIED_MODEL),
            _each(PREDICTION),
            "varied_forest",
        ),
        Row(
            "tmva",
            "400 TMVA trees on 5 million entries",
            replace(_FOREST, trained=jobs.TMVA_MODEL),
            _each(TMVA_READER),
            "forest",
        ),
        Row("regression", "Regression, 10 million entries", Input("regression", 10**7), _BOTH_SCRIPTS, "regression"),
        Row("many", "20 discriminants, 4 million entries", Input("many", 4_000_000, True), _each(SKLEARN), "many"),
        Row("small", "100,000 entries", Input("standard", 100_000, True), _each(SKLEARN)),
        _format("parquet", "Parquet", "parquet", "pandas"),
        _format("hdf5", "HDF5", "h5", "h5py"),
        _format("npz", "npz", "npz", "NumPy"),
        _format("csv", "CSV", "csv", "pandas"),
    ]
}
