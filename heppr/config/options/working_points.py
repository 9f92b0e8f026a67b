"""The cuts that are reported."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field

from heppr.config.fields import ConfigModel, Number, Positive, Proportion, Text
from heppr.config.problems import Known, Located, Problems

_TARGETS = ("signal_efficiency", "background_efficiency", "threshold", "rate")


class WorkingPointConfig(ConfigModel):
    """A cut, given by exactly one of a signal efficiency, a background efficiency, a threshold and a rate."""

    name: Text = Field(default="", description="Its name. Default: such as `sig 70%`, `cut 0.5` or `10 kHz`.")
    signal_efficiency: Annotated[Proportion, Field(gt=0)] | None = Field(
        default=None, description="Take the tightest threshold that reaches this ε_s."
    )
    background_efficiency: Proportion | None = Field(
        default=None, description="Take the loosest threshold that does not exceed this ε_b."
    )
    threshold: Number | None = Field(default=None, description="Cut at exactly this value.")
    rate: Positive | None = Field(
        default=None, description="Take the loosest threshold that does not exceed this rate, in kHz."
    )
    background: Text | None = Field(
        default=None, description="The process that `background_efficiency` or `rate` refers to. Default: all of them."
    )
    discriminant: Text | None = Field(
        default=None, description="Apply it to this discriminant, or this one of `classifiers`, alone. Default: to all."
    )
    signal: Text | None = Field(
        default=None, description="Apply it to this signal process, or this class, alone. Default: to all."
    )

    def resolved(self) -> Self:
        """Return it with a short name that tells it from any other.

        Examples
        --------
        >>> WorkingPointConfig(signal_efficiency=0.7).resolved().name
        'sig 70%'
        >>> WorkingPointConfig(background_efficiency=0.001, background="QCD", discriminant="bdt").resolved().name
        'QCD 0.1% (bdt)'
        """
        if self.signal_efficiency is not None:
            name = f"sig {_percent(self.signal_efficiency)}"
        elif self.background_efficiency is not None:
            name = f"{self.background or 'bkg'} {_percent(self.background_efficiency)}"
        elif self.threshold is not None:
            name = f"cut {self.threshold!r}".removesuffix(".0")
        elif self.rate is not None:
            name = f"{self.background or ''} {self.rate:.15g} kHz".lstrip()
        else:
            return self
        scope = ", ".join(filter(None, (self.discriminant, self.signal)))
        return self.model_copy(update={"name": self.name or (f"{name} ({scope})" if scope else name)})


DEFAULT_SIGNAL_EFFICIENCIES = (0.3, 0.5, 0.7, 0.9)


def _percent(fraction: float) -> str:
    return f"{float(Decimal(repr(fraction)) * 100)!r}".removesuffix(".0") + "%"


def check_working_points(
    points: Located[WorkingPointConfig],
    *,
    scores: Known | None,
    signals: Known,
    backgrounds: Known | None,
    problems: Problems,
) -> None:
    """Record each point that is not one cut, or refers to nothing. With classes, there may be no names to refer to."""
    problems.require_unique_names(points)
    for location, point in points:
        if len(point.given(*_TARGETS)) != 1:
            message = "Give exactly one of `signal_efficiency`, `background_efficiency`, `threshold` and `rate`."
            problems.add(location, message, _TARGETS)
        elif backgrounds is None:
            problems.refuse(location, point, ("background",), "with `classes`")
        elif point.background_efficiency is None and point.rate is None:
            problems.refuse(location, point, ("background",), "without `background_efficiency` or `rate`")
        else:
            problems.require_known((*location, "background"), point.background, *backgrounds)
        problems.require_known((*location, "signal"), point.signal, *signals)
        if scores is not None:
            problems.require_known((*location, "discriminant"), point.discriminant, *scores)
        elif "classifiers" not in problems.damaged:
            problems.refuse(location, point, ("discriminant",), "with `classes` that have no `classifiers`")
