"""Whether blinding acts on a compared quantity itself, or only takes entries from all over its range."""

from __future__ import annotations

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.blinding import conditions_of, single_tests
from heppr.analysis.formulas import Formulas, formulas_of
from heppr.config import Variable
from heppr.expressions import Expression, names
from heppr.studies.observed.distributions import ComparedQuantity


def is_blinded(analysis: Analysis, compared: ComparedQuantity) -> bool:
    """Return whether any test that hides a region's entries reads only columns that the quantity is made of."""
    formulas = formulas_of(analysis.config, analysis.processes[-1].samples[0].aliases, {})
    subject = compared.subject
    own = names(formulas(subject.expression) if isinstance(subject, Variable) else subject.value(formulas))
    tests = (test for condition in _conditions(analysis, formulas) for test in single_tests(condition))
    return any(names(test) and names(test) <= own for test in tests)


def _conditions(analysis: Analysis, formulas: Formulas) -> Iterator[Expression]:
    """Yield what hides entries of a region: any `blind`, and the cuts of another region that is all hidden."""
    config, sample = analysis.config, analysis.processes[-1].samples[0]
    own = conditions_of(config, analysis.region, sample)
    yield from (formulas.expanded(condition) for condition in own if condition is not None)
    for region in config.regions:
        further = [condition for condition in conditions_of(config, region.name, sample) if condition not in own]
        yield from (formulas.expanded(condition) for condition in further if condition is not None)
        if None in further:
            yield from map(formulas, region.cuts)
