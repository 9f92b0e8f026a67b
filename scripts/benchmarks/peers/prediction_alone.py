"""The least that any program with XGBoost can take: its prediction on two threads, of inputs that are in memory."""

from time import perf_counter

from jobs import OWN_TIME, Numbers, main
from with_xgboost import load


def forest(*files: str) -> Numbers:
    """Report the time of the prediction, without that of imports and reading."""
    model, matrices, _ = load(files)
    start = perf_counter()
    for matrix in matrices:
        model.get_booster().inplace_predict(matrix, validate_features=False)
    yield OWN_TIME, perf_counter() - start


main(forest)
