"""The least that any program with XGBoost can take: its prediction on two threads, of inputs that are in memory."""

from time import perf_counter

from jobs import INPUT_SCALES, INPUTS, OWN_TIME, VARIED_INPUTS, VARIED_MODEL, Numbers, main
from with_xgboost import load


def forest(*files: str) -> Numbers:
    """Report the time of the prediction, without that of imports and reading."""
    model, matrices, _ = load(files)
    start = perf_counter()
    for matrix in matrices:
        model.get_booster().inplace_predict(matrix, validate_features=False)
    yield OWN_TIME, perf_counter() - start


def varied_forest(*files: str) -> Numbers:
    """Report the time of the nominal and the ten varied predictions, without that of varying the inputs."""
    model, matrices, _ = load(files, VARIED_MODEL)
    changes = [(INPUTS.index(name), scale) for name in VARIED_INPUTS for scale in INPUT_SCALES.values()]
    seconds = 0.0
    for matrix in matrices:
        for column, scale in [(0, 1.0), *changes]:
            varied = matrix.copy()
            varied[:, column] *= scale
            start = perf_counter()
            model.get_booster().inplace_predict(varied, validate_features=False)
            seconds += perf_counter() - start
    yield OWN_TIME, seconds


main(forest, varied_forest)
