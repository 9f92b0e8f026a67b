"""Reweighting of all processes to the spectrum of one."""

from typing import Annotated, Self

from pydantic import Field

from heppr.config.fields import ConfigModel, OneOrMore, Text
from heppr.config.options.versus import VersusConfig, check_binned
from heppr.config.problems import Known, Located, Problems


class Reweight(ConfigModel):
    """Reweights all processes to one's shape, in one or two variables. Each keeps its own sum of weights."""

    to: Text = Field(description="The process or class whose shape the others get.")
    variables: Annotated[tuple[VersusConfig, ...], Field(min_length=1, max_length=2), OneOrMore()] = Field(
        description="The variables, with the bins in which the shapes are made equal."
    )

    def resolved(self) -> Self:
        """Return it with its variables' names and edges filled in."""
        return self.model_copy(update={"variables": tuple(variable.resolved() for variable in self.variables)})

    def located_variables(self) -> Located[VersusConfig]:
        """Return the variables, each after its location."""
        return [(("reweight", "variables", index), variable) for index, variable in enumerate(self.variables)]


def check_reweight(reweight: Reweight, processes: Known, problems: Problems) -> None:
    """Record an unknown target process, and variables without bins."""
    problems.require_known(("reweight", "to"), reweight.to, *processes)
    check_binned(reweight.located_variables(), problems)
