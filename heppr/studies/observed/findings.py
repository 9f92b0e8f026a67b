"""What the comparison with the data says."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isnan, nan

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.claims import Claims, claims_of
from heppr.analysis.notices import Evidence, Finding, listed
from heppr.metrics.agreement import Agreement
from heppr.report.rounding import round_number
from heppr.report.words import label_among, p_text
from heppr.studies.observed.results import Distribution, across_regions, agreement_of, first_visible
from heppr.studies.observed.tables import P_VALUE_FLOOR, data_text, excess_place, factors_text

_MOST_EXCESSES = 3


def _p_values(analysis: Analysis) -> list[float]:
    tests = [found.test for found in agreement_of(analysis).values()]
    if analysis is analysis.job.main:
        tests.append(across_regions(analysis.job))
    return [test.p_value for test in tests]


def job_findings(job: Job) -> Iterator[Finding]:
    """Say so if the regions ask for different factors on the free backgrounds."""
    test = across_regions(job)
    if not test.free_factors or test.is_of_excess:
        return
    claims = claims_of(job, _p_values)
    if claims.is_significant(test.p_value):
        free = listed(list(test.free_factors))
        factors = {name: _factor_from_count(found) for name, found in first_visible(job).items()}
        fitted = [name for name in factors if name in job.config.fitted_regions and not isnan(factors[name])]
        alone = "; ".join(f"{name} needs {free} × {round_number(factors[name], 3)}" for name in fitted)
        yield Finding(
            f"No scaling of {free} describes the visible counts of all fitted regions, as the fit assumes "
            f"({_numbers(replace(test, free_factors={}), claims)}). For its count alone, {alone}.",
            1,
        )


def _factor_from_count(found: Distribution) -> float:
    """Return the one factor on all free processes that makes a region's prediction equal its visible count."""
    total = found.total
    free = sum(float(part.yields.sum()) for part in total.free.values())
    fixed = float(total.prediction.yields.sum()) - free
    return (float(total.data.weights) - fixed) / free if free > 0 else nan


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Say whether any distribution differs from the prediction, allowing for how many the job has tested."""
    found = agreement_of(analysis)
    tests = {name: own.test for name, own in found.items() if not isnan(own.test.p_value)}
    if not tests:
        if found:
            yield _untested(found)
        return
    claims = claims_of(analysis.job, _p_values)
    # Far from agreement the p-values are all 0, and the χ² still tells them apart.
    names = sorted(tests, key=lambda name: (tests[name].p_value, tests[name].ndf - tests[name].chi2))
    labelled = (*analysis.config.variables, *analysis.config.discriminants)
    labels = {name: label_among(labelled, name) for name in names}
    worst = tests[names[0]]
    numbers, data = _numbers(worst, claims), "The visible data"
    if worst.free_factors:
        data = f"With {listed(list(worst.free_factors))} scaled to them, the visible data"
    differing = [name for name in names if claims.is_significant(tests[name].p_value)]
    if not differing:
        where = f"{len(tests)} distributions; the worst is {labels[names[0]]}" if names[1:] else labels[names[0]]
        yield Finding(
            f"{data} show no significant difference from the simulation in {where} ({numbers}).",
            evidence=_evidence(names[0]),
        )
        return
    where = listed([labels[name] for name in differing], 4)
    if len(differing) > 1:
        where += f", most in {labels[differing[0]]}"
    yield Finding(f"{data} differ from the simulation in {where} ({numbers}).", 1, evidence=_evidence(names[0]))
    excesses = {name: excess for name in names if (excess := tests[name].excess)}
    for name in [name for name in excesses if claims.is_significant(excesses[name].p_value)][:_MOST_EXCESSES]:
        excess = excesses[name]
        seen = data_text(excess.observed)
        expected = round_number(excess.expected, 3).text() if excess.expected else "none"
        yield Finding(
            f"The data have an excess where {labels[name]} is {excess_place(found[name])}: {seen} seen, "
            f"{expected} expected ({p_text(excess.p_value, claims, P_VALUE_FLOOR)}).",
            1,
            evidence=_evidence(name),
        )


def _evidence(name: str) -> Evidence:
    return Evidence("agreement", ("agreement",), (name,))


def _numbers(test: Agreement, claims: Claims) -> str:
    """Write the p-value with what it comes from."""
    source = "an excess" if test.is_of_excess else f"χ²/ndf = {round_number(test.chi2, 3)}/{test.ndf}"
    text = f"{source}, {p_text(test.p_value, claims, P_VALUE_FLOOR)}"
    return f"{text}; {factors_text(test)}" if test.free_factors else text


def _untested(found: Mapping[str, Distribution]) -> Finding:
    """Say why there is no test."""
    visible = [own for own in found.values() if not own.is_blind]
    if not visible:
        return Finding("The data are blind, so they are not compared with the simulation.", 3)
    if factors := visible[0].test.free_factors:
        return Finding(
            f"With {listed(list(factors))} scaled to the visible data, too few bins are filled to test the simulation."
        )
    if count := max(own.observed[~own.blind].sum() + own.observed_outside for own in visible):
        return Finding(
            f"The simulation has no positive yield where the data are visible, but they have {data_text(count)}.", 1
        )
    return Finding("There are no visible data and no prediction for them, so there is nothing to compare.", 3)
