"""What scores and variables share: a name, an expression and a label. One of them is enough."""

from typing import Self

from pydantic import Field

from heppr.config.fields import ConfigModel, Expression, Label, Text


class Quantity(ConfigModel):
    """A named expression."""

    main_key = "expression"

    name: Text = Field(default="", description="Its name in the results. Default: the expression.")
    expression: Expression = Field(default="", description="A branch or a formula. Default: the name.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")

    def resolved(self) -> Self:
        """Return it with the name, the expression and the label filled in."""
        name = self.name or " ".join(self.expression.split())
        return self.model_copy(
            update={"name": name, "expression": self.expression or name, "label": self.label or name}
        )
