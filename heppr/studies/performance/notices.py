"""What a reader must know of a score, its AUC and its working points."""

from collections.abc import Iterator

import numpy as np

from heppr.analysis.claims import claims_against_chance
from heppr.analysis.labels import score_label
from heppr.analysis.notices import Notice
from heppr.analysis.unit import Unit
from heppr.metrics.significance import GUARD
from heppr.results.performance import unseen_notice

_NEARLY_RANDOM = 0.45  # as is expected of some trainings of a group, such as those without injected signal


def of_score(unit: Unit) -> Iterator[Notice]:
    """Say if a score is NaN or constant, or if stored bins limit it."""
    bins = unit.store.bins(unit.axis)
    name = repr(score_label(unit.config, unit.name)) if unit.is_discriminant else unit.title
    if bins.real < len(bins):
        ends = [side.counts.entries for side in (unit.scan.signal, unit.scan.background)]
        if count := int(sum(end[-1] for end in ends if end is not None)):
            yield Notice(
                "nan_scores", f"{name} is NaN for {count:,} entries. They fail every cut and stay in the totals."
            )
    if bins.real < GUARD:
        scan = unit.scan
        filled = np.flatnonzero((scan.signal.counts.squares + scan.background.counts.squares)[: bins.real])
        if len(filled) == 1 and not bins.mixed[filled[0]]:
            value = scan.thresholds[filled[0] + 1]
            rest = "so no cut on it helps" if bins.real == len(bins) else "unless it is NaN"
            yield Notice("constant", f"{name} is {value:g} for every entry, {rest}.")
    if unit.config.all_samples[0].histogram and unit.background:
        error = unit.scan.binning_error
        yield Notice("binning", f"The stored bins allow the AUC to differ by {error:.2g} from that of the entries.")


def of_auc(unit: Unit) -> Iterator[Notice]:
    """Say if the AUC is below 0.5, or outside its range."""
    scan, name = unit.scan, unit.title
    if not -1e-12 <= scan.auc <= 1 + 1e-12:
        cause = "negative weights outweigh the few entries there are"
        yield Notice("out_of_range", f"The AUC of {name} is {scan.auc:.4g}, outside [0, 1]: {cause}.")
    elif scan.auc < 0.5 - 1e-9 and not (unit.discriminant.group and scan.auc > _NEARLY_RANDOM):
        other = "low" if scan.signal_is == "high" else "high"
        mend = (
            f"If its signal is {other}, set signal_is: {other}."
            if unit.is_discriminant
            else "Check the classes' scores."
        )
        is_significant = claims_against_chance(unit.analysis.job).is_significant(scan.auc_p_value)
        doubt = "" if is_significant else ", though not significantly"
        yield Notice("inverted", f"The AUC of {name} is {scan.auc:.4g}, below 0.5{doubt}. {mend}")


def of_points(unit: Unit) -> Iterator[Notice]:
    """Say which working points are not what they seem."""
    scan, name = unit.scan, unit.title
    for point in unit.points:
        where = f"{name} at {point.name!r}"
        if not point.exists:
            yield Notice("unreachable_target", f"No cut on {name} reaches the working point {point.name!r}.")
            continue
        if scan.sign * point.threshold == -np.inf:
            yield Notice("unbounded_threshold", f"{where} is no cut: it passes every score that is not NaN.")
        if point.request.threshold not in (None, point.threshold):
            yield Notice("nearest_edge", f"{where} uses the nearest stored edge, {point.short_threshold!r}.")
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
        if point.limited_by_unseen:
            yield unseen_notice(unit, where)
