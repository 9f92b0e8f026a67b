"""Variables whose shapes and correlations are shown."""

from collections.abc import Container, Mapping
from typing import Self

from heppr.config.fields import show
from heppr.config.options.versus import BinnedQuantity, check_binned
from heppr.config.plots import DEFAULT_BINS
from heppr.config.problems import Located, Problems


class Variable(BinnedQuantity):
    """A variable whose distribution is shown. Without `edges` or `range`, the bins span the bulk of the entries."""

    def resolved(self) -> Self:
        """Return it with its defaults filled in. ``bins`` stays only where the range is automatic."""
        if self.range and not self.bins and not self.edges:
            return self.model_copy(update={"bins": DEFAULT_BINS}).resolved()
        return super().resolved()


def check_variables(variables: Located[Variable], meanings: Mapping[str, Container[str]], problems: Problems) -> None:
    """Record faulty bins, and names that mean something else among the scores, which share their tables.

    ``meanings`` has, for the name of each score, the expressions that stand for that score.
    """
    check_binned(variables, problems, automatic=True)
    for location, variable in variables:
        if variable.name in meanings and variable.expression not in meanings[variable.name]:
            message = f"{show(variable.name)} is also the name of a score with another expression. Rename one of them."
            problems.add((*location, "name"), message, ("expression",))
