"""The tables with one row for each classifier: that which papers on taggers print, and the paired differences."""

from heppr.analysis.analysis import Analysis
from heppr.config import Config, WorkingPointConfig
from heppr.metrics.intervals import Estimate
from heppr.metrics.names import METRICS
from heppr.report.checks import difference_columns
from heppr.report.columns import INVERSE, named
from heppr.report.table import LOW_STATISTICS, Column, Named, Row, Table
from heppr.report.words import reference_text
from heppr.studies.classes.results import COMPARED_TITLES, classifiers_of

CLASSIFIER = Column("classifier", "Classifier", repeats=True)

_USUAL_EFFICIENCY = 0.5


def own_points(config: Config, name: str) -> list[WorkingPointConfig]:
    """Return the points at which a class is quoted: those given for it alone, or else one of those for all."""
    shared = [point for point in config.working_points if point.discriminant is None]
    general = [point for point in shared if point.signal is None]
    usual = [point for point in general if point.signal_efficiency == _USUAL_EFFICIENCY]
    return [point for point in shared if point.signal == name] or (usual or general)[:1]


def overview(analysis: Analysis) -> Table:
    """Return each classifier's accuracy, mean AUC and, with ``against``, each other class's rejection of that one."""
    config, found = analysis.config, classifiers_of(analysis)
    rows: dict[str, Row] = {name: {"accuracy": result.overall["accuracy"]} for name, result in found.items()}
    scored = {name: result for name, result in found.items() if result.classifier.has_scores}
    for name, result in found.items():
        rows[name] |= {"classifier": Named(name, result.classifier.label)} if name else {}
        rows[name] |= {key: result.overall[key] for key in ("auc_ovo", "auc_ovr") if name in scored}
    columns = [
        CLASSIFIER,
        Column("accuracy", "Accuracy"),
        Column("auc_ovo", "AUC", meaning="AUC: the mean over the pairs of classes."),
        Column("auc_ovr", printed=False),
    ]
    for process in (candidate for candidate in analysis.processes if config.against not in (None, candidate.name)):
        for request in own_points(config, process.name):
            metric = INVERSE if request.background_efficiency is None else "signal_efficiency"
            key, remark = (f"{word}[{process.name}, {request.name}]" for word in (metric, "remark"))
            columns += [Column(key, named(process), _detail(request), remark=remark), Column(remark, printed=False)]
            for name, result in scored.items():
                pair = result.pair_units.get((process.name, config.against or ""))
                point = next((one for one in pair.points if one.name == request.name), None) if pair else None
                rows[name][key] = point.estimate(metric) if point else Estimate(float("nan"))
                rows[name][remark] = LOW_STATISTICS if point and point.low_statistics else ""
    against = next((named(candidate) for candidate in analysis.processes if candidate.name == config.against), None)
    note = f"Rej: the rejection 1/ε_b of {against}, at that efficiency of the class or that cut on p_s/(p_s + p_b)."
    title = "Classifiers" + (f", and their rejection 1/ε_b of {against}" if against else "")
    return Table("classifiers", title, columns, list(rows.values()), [note] if against else [], marks_highest=True)


def _detail(request: WorkingPointConfig) -> str:
    if request.signal_efficiency is not None:
        return f"Rej {100 * request.signal_efficiency:.10g}%"
    if request.background_efficiency is not None:
        return f"{METRICS['signal_efficiency'].symbol} at ε_b {100 * request.background_efficiency:.10g}%"
    return f"Rej at {request.threshold!r}"


def differences(analysis: Analysis) -> Table:
    """Return each classifier's values minus the reference's."""
    rows: list[Row] = []
    for name, multiclass in classifiers_of(analysis).items():
        if multiclass.comparison is None:
            continue
        start: Row = {"classifier": Named(name, multiclass.classifier.label), "reference": analysis.config.reference}
        for metric, difference in multiclass.comparison.differences.items():
            if multiclass.classifier.has_scores or not metric.startswith("auc"):
                cells: Row = {"metric": metric, "title": COMPARED_TITLES[metric]}
                rows.append(start | cells | {"difference": difference, "p_value": difference.p_value})
    columns = [
        CLASSIFIER,
        Column("reference", printed=False),
        Column("metric", printed=False),
        Column("title", "Metric"),
        *difference_columns(),
    ]
    return Table("classifier_comparison", f"Comparison with {reference_text(analysis)}", columns, rows)
