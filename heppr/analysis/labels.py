"""Labels in plain text, where no mathematics can be set."""

from collections import Counter

from heppr.config import Config


def plain_label(name: str, label: str) -> str:
    """Return the label on one line, or the name if there is none or it has mathematics."""
    return name if not label or "$" in label else " ".join(label.split())


def score_labels(config: Config) -> dict[str, str]:
    """Return what captions and notices call each score: its label, unless that is another's too."""
    labels = {score.name: plain_label(score.name, score.label) for score in config.named_scores}
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else name for name, label in labels.items()}


def score_label(config: Config, name: str) -> str:
    """Return one of the `score_labels`. The lone classifier of a job has no name, and so no label."""
    return score_labels(config).get(name, name)
