"""What the variables show, in words."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.report.rounding import round_estimate, round_number
from heppr.studies.variables.results import correlations_of, variables_of

_NEARLY_THE_SAME = 0.9


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the variable that separates most, and the pair that is nearest to being one variable."""
    for name, best in list(variables_of(analysis).items())[:1]:
        numbers = f"separation {round_number(best.separation, 3).text()}, AUC {round_estimate(best.auc).text()}"
        of_class = f", for {best.signal} against the rest" if best.signal else ""
        yield Finding(f"The variable that separates most by itself is {name}: {numbers}{of_class}.", 3)
    count = len(analysis.config.variables)
    pairs = [
        (value, each.names[row], each.names[column], role)
        for role, each in correlations_of(analysis).items()
        for (row, column), value in each.pairs().items()
        if column < count and abs(value) >= _NEARLY_THE_SAME
    ]
    if pairs:
        value, first, second, role = max(pairs, key=lambda pair: abs(pair[0]))
        yield Finding(f"{first} and {second} have a correlation of {round_number(value, 3).text()} in {role}.", 3)
