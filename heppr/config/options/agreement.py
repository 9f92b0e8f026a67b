"""How the data are compared with the simulation."""

from pydantic import Field

from heppr.config.fields import ConfigModel, SwitchOrName
from heppr.config.problems import Known, Problems


class AgreementConfig(ConfigModel):
    """How the data are compared with the simulation, in figures, tables and tests. It does not change the fit."""

    scale_to_data: bool = Field(
        default=False, description="Scale the whole prediction to the visible data of each region, to compare shapes."
    )
    stack_signal: SwitchOrName = Field(
        default=False, description="Add the signal to the prediction: `true`, or the name of one of several signals."
    )


def check_agreement(options: AgreementConfig, *, signals: list[str], has_observed: bool, problems: Problems) -> None:
    """Record options without data to compare with, and a stacked signal that is not one of the job's."""
    location = ("agreement", "stack_signal")
    if not has_observed and "observed" not in problems.damaged:
        problems.refuse(("agreement",), options, ("scale_to_data", "stack_signal"), "without `observed`")
    elif not signals:
        problems.refuse(("agreement",), options, ("stack_signal",), "without `signal`")
    elif isinstance(options.stack_signal, str):
        known = Known(dict.fromkeys(signals), "signal process", ("signal", "group", "files"))
        problems.require_known(location, options.stack_signal, *known)
    elif options.stack_signal and len(signals) > 1:
        problems.add(location, f"Each signal is its own hypothesis. Name the one to stack, such as {signals[0]!r}.")
