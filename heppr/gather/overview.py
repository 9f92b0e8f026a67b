"""What the report says of a job before any result: its title, its regions, and which data are blind."""

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import blinds_of, hides_any, is_hidden
from heppr.analysis.notices import listed
from heppr.config import Config
from heppr.config.options.regions import Region
from heppr.report.columns import headline
from heppr.report.table import Named

_MOST_SCORES = 3
_UNNAMED = ("", "heppr")


def title_of(job: Job) -> str:
    """Return the job's name, its scores and what they tell apart. The name is that of its configured output folder."""
    config = job.config
    scores = [score.group or str(Named(score.name, score.label)) for score in config.discriminants]
    scores += [score.group or str(Named(score.name, score.label)) for score in config.classifiers]
    scores += [str(Named(score.name, score.label)) for score in config.predictions]
    title = headline(job.main)
    if scores:
        title += f", by {listed(list(dict.fromkeys(scores)), _MOST_SCORES)}"
    return title if config.output.name in _UNNAMED else f"{config.output.name}: {title}"


def setup_of(config: Config) -> list[str]:
    """Return a statement on each region and its blinding, or on the blinding of a job without regions."""
    if not config.regions:
        return [_blinding(config, "")] if config.observed else []
    statements = [f"{_region(config, region)} {_blinding(config, region.name)}".rstrip() for region in config.regions]
    if len(config.regions) > 1 and hides_any(config):
        statements.append("An observed entry that is blind in one region is blind in all.")
    return statements


def _region(config: Config, region: Region) -> str:
    label = str(Named(region.name, region.label))
    name = region.name if label == region.name else f"{region.name} ({label})"
    role = "a control region" if region.control else "a region"
    if config.has_fit:
        role += " in the fit" if region.fit else " that the fit leaves out"
    cuts = [f"({cut})" if len(region.cuts) > 1 else cut for cut in region.cuts]
    return f"{name} is {role}, with {'the cut ' + ' && '.join(cuts) if cuts else 'no cut of its own'}."


def _blinding(config: Config, region: str) -> str:
    if not config.observed:
        return ""
    data = "Its observed data" if region else "The observed data"
    if is_hidden(config, region):
        return f"{data} are all blind."
    conditions = dict.fromkeys(str(blind) for blind, _ in blinds_of(config, region))
    if conditions:
        return f"{data} are blind where {', and where '.join(conditions)}."
    return "It has no blinding of its own." if region and hides_any(config) else f"{data} are not blind."
