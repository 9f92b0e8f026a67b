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
    if ranked := variables_of(analysis):
        name, best = next(iter(ranked.items()))
        numbers = f"separation {round_number(best.separation, 3)}, AUC {round_estimate(best.auc)}"
        of_class = f", for {label_among(analysis.processes, best.signal)} against the rest" if best.signal else ""
        label = label_among(analysis.config.variables, name)
        text = f"The variable with the highest separation by itself is {label}: {numbers}{of_class}."
        yield Finding(text, 3, evidence=Evidence("variables", ("variable",), (name,)))
    count, pairs = len(analysis.config.variables), []
    for role, found in correlations_of(analysis).items():
        names = list(map(Named, found.names, found.labels))
        for (row, column), value in found.pairs().items():
            if column < count and abs(value) >= _NEARLY_THE_SAME:
                pairs.append((value, f"{names[row]} and {names[column]}", label_among(analysis.processes, role)))
    if pairs:
        value, both, side = max(pairs, key=lambda pair: abs(pair[0]))
        text = f"{both} have a correlation of {round_number(value, 3)} in {side}."
        yield Finding(text, 3, evidence=Evidence("correlations"))
