"""What a reader of the numbers must know. Nothing here changes a result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heppr.analysis import keys
from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.performance import Performance
from heppr.metrics.significance import GUARD

_OUTLIER_ENTRIES = 10


@dataclass(frozen=True)
class Notice:
    """A fixed code for scripts, and a message for people."""

    code: str
    message: str


def notices_of(analysis: Analysis) -> list[Notice]:
    """Collect every notice, the gravest kinds first."""
    found = [*_of_reading(analysis), *_of_scores(analysis), *_of_regression(analysis), *_of_samples(analysis)]
    hypotheses = [each for members in analysis.hypotheses.values() for each in members]
    for judged in hypotheses:
        found += _of_points(judged, _name(analysis, judged))
    found += _of_optima(analysis, hypotheses)
    if analysis.multiclass:
        for (signal, background), pair in analysis.multiclass.pairs.items():
            found += _of_points(pair, f"{signal!r} against {background!r}")
    return list(dict.fromkeys(found))


def abridged(notices: list[Notice]) -> list[str]:
    """Return the messages to show, with a count in place of all but the first two of each kind."""
    messages = []
    for code in dict.fromkeys(notice.code for notice in notices):
        alike = [notice.message for notice in notices if notice.code == code]
        messages += (
            alike if len(alike) <= 3 else [alike[0], f"{alike[1]} results.json has {len(alike) - 2} more of this kind."]
        )
    return messages


def _name(analysis: Analysis, judged: Judged) -> str:
    name = repr(judged.discriminant.name)
    return f"{name} for {judged.signal[0].name!r}" if len(analysis.signal) > 1 else name


def _listed(items: list[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def _of_reading(analysis: Analysis) -> Iterator[Notice]:
    histograms = analysis.histograms
    if analysis.partial:
        message = f"Partial: at most {histograms.max_entries:,} entries of each sample were read."
        yield Notice("partial", f"{message} Yields are scaled to the whole sample.")
    for reason in histograms.skipped.values():
        yield Notice("skipped_file", f"Skipped: {reason}")


def _of_samples(analysis: Analysis) -> Iterator[Notice]:
    negative = []
    for process in analysis.processes:
        tally = analysis.samples.after_cuts(process.samples)
        if tally.negative_share > 0:
            negative.append(f"{process.name} ({100 * tally.negative_share:.2g}% of its entries)")
        if not tally.expected.value > 0:
            cause = "has no selected entry" if not tally.entries else f"has a total weight of {tally.expected.value:g}"
            yield Notice("empty_process", f"{process.name!r} {cause}, so it has no results of its own.")
    yield from _of_luminosities(analysis)
    if negative:
        yield Notice("negative_weights", f"Negative weights count with their sign: {_listed(negative)}.")
    for sample in analysis.config.all_samples:
        if sample.replaces_weight:
            yield Notice(
                "weight_replaced",
                f"{sample.name!r} has a cross-section, and its weight {sample.weight!r} replaces the top-level "
                f"{analysis.config.weight!r}. To multiply the two, use extra_weight.",
            )
        record = analysis.histograms.records.get(keys.shared(sample.name, analysis.samples.main_score[sample.name]))
        if record and (count := int(record["entries"].sum())):
            yield Notice(
                "shared_entries",
                f"{count:,} entries are in more than one of the samples from the files of {sample.name!r}. "
                "The intervals assume that samples are independent.",
            )


def _of_luminosities(analysis: Analysis) -> Iterator[Notice]:
    # The samples of one year share its luminosity, and different years add.
    sums = {
        process.name: sum({sample.luminosity or 0 for sample in process.samples})
        for process in analysis.processes
        if all(sample.cross_section for sample in process.samples)
    }
    if sums and max(sums.values()) > 1.002 * min(sums.values()):
        listed = _listed([f"{name} {value:g}" for name, value in sums.items()])
        yield Notice(
            "luminosities_differ", f"The processes are normalised to different luminosities, in 1/fb: {listed}."
        )


def _of_scores(analysis: Analysis) -> Iterator[Notice]:
    scores: dict[str, Performance] = dict(analysis.discriminants)
    if analysis.multiclass:
        scores = {f"score of {name}": each for name, each in analysis.multiclass.one_against_rest.items()}
        if negative := analysis.multiclass.negative_scores:
            yield Notice(
                "negative_scores",
                f"The scores of {_listed(negative)} go below 0, so there are no pair curves or working points on "
                "p_i/(p_i + p_j). For logits give their softmax as the scores, and remove sentinels with a cut.",
            )
        if share := analysis.multiclass.unassigned.sum():
            yield Notice("nan_scores", f"Entries of weight {share:g} have a NaN prediction, and count as wrong.")
    for name, performance in scores.items():
        scan = performance.scan
        counts = scan.signal.counts + scan.background.counts
        if counts.entries is not None and (count := int(counts.entries[scan.bins.real :].sum())):
            yield Notice(
                "nan_scores", f"{name!r} is NaN for {count:,} entries. They fail every cut and stay in the totals."
            )
        filled = np.flatnonzero(counts.squares[: scan.bins.real])
        if len(filled) == 1 and not scan.bins.mixed[filled[0]]:
            yield Notice(
                "constant", f"{name!r} is {scan.thresholds[filled[0] + 1]:g} for every entry, so no cut on it helps."
            )
        if analysis.config.all_samples[0].histogram:
            yield Notice(
                "binning",
                f"The stored bins allow the AUC to differ by {scan.binning_error:.2g} from that of the entries.",
            )
    judged: list[tuple[Performance, str]] = [
        (each, _name(analysis, each)) for members in analysis.hypotheses.values() for each in members
    ]
    for performance, name in judged or [(each, repr(name)) for name, each in scores.items()]:
        scan = performance.scan
        if not -1e-12 <= scan.auc <= 1 + 1e-12:
            cause = "negative weights outweigh the few entries there are"
            yield Notice("out_of_range", f"The AUC of {name} is {scan.auc:.4g}, outside [0, 1]: {cause}.")
        elif scan.auc < 0.5 - 1e-9:
            other = "low" if scan.signal_is == "high" else "high"
            mend = (
                "Check the classes' scores."
                if analysis.multiclass
                else f"If its signal is {other}, set signal_is: {other}."
            )
            doubt = ", though not significantly" if scan.auc_p_value > 0.05 else ""
            yield Notice("inverted", f"The AUC of {name} is {scan.auc:.4g}, below 0.5{doubt}. {mend}")


def _of_points(performance: Performance, name: str) -> Iterator[Notice]:
    scan = performance.scan
    for each in performance.points:
        point, where = each.point, f"{name} at {each.name!r}"
        if not point.exists:
            yield Notice("unreachable_target", f"No cut on {name} reaches the working point {each.name!r}.")
            continue
        if scan.sign * point.threshold == -np.inf:
            yield Notice("unbounded_threshold", f"{where} is no cut: it passes every score that is not NaN.")
        if each.request.threshold not in (None, point.threshold):
            yield Notice("nearest_edge", f"{where} uses the nearest stored edge, {point.threshold!r}.")
        for metric in ("signal_efficiency", "background_efficiency", "purity"):
            if (value := getattr(point, metric)) < -1e-12 or value > 1 + 1e-12:
                yield Notice("out_of_range", f"{where} has a {metric} of {value:.3g}, through negative weights.")
                break
        for role, tails in (("signal", scan.signal), ("background", scan.background)):
            passing = tails.counts[: point.cut]
            if passing.entries is None or passing.entries.sum() < GUARD:
                continue
            heaviest = int(np.argmax(passing.squares))
            share = passing.squares[heaviest] / (passing.squares.sum() or 1)
            if share > 0.5 and passing.absolute[heaviest] ** 2 < 2 * passing.squares[heaviest]:
                yield Notice(
                    "heavy_entry",
                    f"One entry of weight {passing.squares[heaviest] ** 0.5:.3g} gives {share:.0%} of the variance "
                    f"of the {role} that passes {where}. The interval may be too narrow.",
                )
        if isinstance(performance, Judged) and any(point.cut not in v.bounds for v in performance.versus.values()):
            message = "Some versus results use the nearest stored threshold, which their table gives."
            yield Notice("nearest_edge", f"{message} heppr run makes them exact.")


def _of_optima(analysis: Analysis, hypotheses: list[Judged]) -> Iterator[Notice]:
    guard, optimize = f"{GUARD} effective background entries", analysis.config.optimize
    best = {_name(analysis, each): each.best_cut for each in hypotheses if each.best_cut}
    if names := [name for name, cut in best.items() if not cut.exists]:
        yield Notice("no_best_cut", f"No cut on {_listed(names)} keeps {guard}, so there is no best one.")
    if names := [name for name, cut in best.items() if cut.at_guard]:
        yield Notice(
            "at_guard",
            f"The best cut on {_listed(names)} sits on the guard of {guard}. More simulation may move it.",
        )
    if optimize and optimize.categories and (names := [_name(analysis, e) for e in hypotheses if not e.categories]):
        yield Notice(
            "no_categories", f"{_listed(names)} cannot be divided into {optimize.categories} categories of {guard}."
        )


def _of_regression(analysis: Analysis) -> Iterator[Notice]:
    for name, regression in analysis.regression.items():
        response = regression.response
        if response and (count := int(response.counts[response.bins.real :].summed().entries or 0)):
            yield Notice("zero_targets", f"The target is 0 for {count:,} entries, which the response leaves out.")
        if regression.estimates["mse"].value < 0 or regression.estimates["mae"].value < 0:
            yield Notice("out_of_range", f"The mean error of {name!r} is negative, through negative weights.")
        behind, present = regression.moments.entries_behind_r2, float(regression.moments.target.summed().effective)
        if behind < min(max(_OUTLIER_ENTRIES, present / 1000), present / 20, 100):
            yield Notice(
                "outliers",
                f"About {max(behind, 1):.0f} of {present:,.0f} effective entries dominate R² of {name!r}, whose "
                "interval is then unreliable. Prefer MAE, RAE and the resolution.",
            )
