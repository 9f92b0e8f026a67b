"""The trainings of a `group`, of which one stands for all wherever scores are ranked."""

from heppr.analysis.unit import Unit


def trainings_of(unit: Unit) -> list[Unit]:
    """Return all of a unit's group that have its parameter and signal. One without a group is alone."""
    own = unit.discriminant
    if not own.group:
        return [unit]
    members = unit.analysis.hypotheses[unit.signal[0].name]
    return [
        one for one in members if (one.discriminant.group, one.discriminant.parameter) == (own.group, own.parameter)
    ]


def contenders(members: list[Unit]) -> list[Unit]:
    """Let the training of middle AUC stand for each group, since the best of many trainings is luck."""
    found = []
    for unit in members:
        trainings = trainings_of(unit)
        if len(trainings) == 1:
            found.append(unit)
        elif unit is trainings[0]:
            found.append(sorted(trainings, key=lambda training: -training.scan.auc)[len(trainings) // 2])
    return found
