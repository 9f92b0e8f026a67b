"""What the variables show, in words."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Evidence, Finding
from heppr.report.rounding import round_estimate, round_number
from heppr.report.table import Named
from heppr.report.words import label_among
from heppr.studies.variables.results import correlations_of, variables_of

_NEARLY_THE_SAME = 0.9


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the variable that separates most, and the pair that is nearest to being one variable."""
    for name, best in list(variables_of(analysis).items())[:1]:
        numbers = f"separation {round_number(best.separation, 3).text()}, AUC {round_estimate(best.auc).text()}"
        of_class = f", for {label_among(analysis.processes, best.signal)} against the rest" if best.signal else ""
        label = label_among(analysis.config.variables, name)
        text = f"The variable with the highest separation by itself is {label}: {numbers}{of_class}."
        yield Finding(text, 3, evidence=Evidence("variables", ("variable",), (name,)))
    count = len(analysis.config.variables)
    pairs = [
        (
            value,
            [Named(correlations.names[at], correlations.labels[at]) for at in (row, column)],
            label_among(analysis.processes, role),
        )
        for role, correlations in correlations_of(analysis).items()
        for (row, column), value in correlations.pairs().items()
        if column < count and abs(value) >= _NEARLY_THE_SAME
    ]
    if pairs:
        value, (first, second), side = max(pairs, key=lambda pair: abs(pair[0]))
        yield Finding(
            f"{first} and {second} have a correlation of {round_number(value, 3).text()} in {side}.",
            3,
            evidence=Evidence("correlations"),
        )
