"""Test and training sets from one tree."""

from pydantic import Field

from heppr.config.fields import ConfigModel, Expression


class Split(ConfigModel):
    """Test and training sets from one tree. Yields are scaled to the whole sample."""

    test: Expression = Field(description="Selects the test set, after the cuts.")
    train: Expression = Field(description="Selects the training set, after the cuts.")
