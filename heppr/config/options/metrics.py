"""Parameters of single metrics."""

from typing import Annotated

from pydantic import AfterValidator, Field

from heppr.config.fields import ConfigModel, Many, Positive, Proportion, Rising, Text, distinct


class Metrics(ConfigModel):
    """Parameters of single metrics."""

    beta: Positive = Field(default=1.0, description="β of `fbeta`: recall counts β times as much as precision.")
    partial_auc: Annotated[tuple[Proportion, Proportion], Rising] | None = Field(
        default=None, description="A range of ε_b over which to give the partial AUC."
    )
    average_over: Annotated[Many[Text], AfterValidator(distinct)] = Field(
        default=(), description="With `classes`: the classes that the averages run over. Default: all."
    )
