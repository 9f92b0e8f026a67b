"""What the comparison with the data says."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding, listed
from heppr.report.rounding import round_number, round_p_value
from heppr.studies.observed.results import agreement_of
from heppr.studies.observed.tables import P_VALUE_FLOOR
from heppr.studies.words import label_among

_FALSE_ALARMS = 0.05


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Say whether any distribution differs from the prediction, allowing for how many were tested."""
    found = agreement_of(analysis)
    tests = {name: each.test for name, each in found.items() if each.test.ndf}
    if not tests:
        is_blind = all(each.blind.all() for each in found.values())
        reason = "are blind" if is_blind else "lie where the simulation predicts nothing"
        yield Finding(f"The data {reason}, so they are not compared with the simulation.", 3 if is_blind else 1)
        return
    names = sorted(tests, key=lambda name: tests[name].p_value)
    labelled = (*analysis.config.variables, *analysis.config.discriminants)
    labels = {name: label_among(labelled, name) for name in names}
    worst = tests[names[0]]
    p_value = round_p_value(worst.p_value, P_VALUE_FLOOR)
    numbers = f"χ²/ndf = {round_number(worst.chi2, 3).text()}/{worst.ndf}, p {'= ' * (not p_value.relation)}"
    numbers += p_value.text()
    if differing := [labels[name] for name in names if tests[name].p_value < _FALSE_ALARMS / len(tests)]:
        most = f", most in {differing[0]}" * (len(differing) > 1)
        start = "Before the fit's free normalisations, the" if analysis.config.fit.free else "The"
        where = listed(differing, 4) + most
        yield Finding(f"{start} visible data differ from the simulation in {where} ({numbers}).", 1)
    else:
        where = f"{len(tests)} distributions; the worst is " * (len(tests) > 1) + labels[names[0]]
        yield Finding(f"The visible data show no significant difference from the simulation in {where} ({numbers}).")
