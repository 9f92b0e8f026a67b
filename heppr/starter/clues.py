"""What a column's name and values suggest about its role."""

import re

import numpy as np

from heppr.columns import Array, Booleans
from heppr.metrics.scan import CutScan


def _any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern.strip().replace(' ', '|')})\b")


_MODELS = r"\w*bdt\w* [dcgpr]?nn mlp \w*mva xgb\w* lgbm \w*keras \w*torch catboost fisher output pred predict\w* hat"
_OUTPUTS = r"scores? disc discr\w* probs? proba\w* logits? classifier tagger response anomaly loss distance"
SCORE = _any_word(f"{_MODELS} {_OUTPUTS}")
PREDICTION = _any_word(rf"{_MODELS} reg regress\w* estimat\w* reco")
TRUTH = _any_word("true truth targets? gen mc sim corsika ^y$")
LABEL = _any_word(
    r"labels? class targets? truth ^y$ ^y\s(?:true|test) (?:is)?(?:sig|signal|bkg|background) flavou?r process"
)
SIGNAL = _any_word("n?sig sgn signals? ^s$ s$ true yes gamma")
BACKGROUND = _any_word("(?:is|n)?(?:bkgd?s?|bg|back|backgrounds?) ^b$ qcd light")
IDENTIFIER = _any_word(r"^(?:event|evt|run|entry)(?:\s?(?:number|num|no|nr))?$ id idx index lumi\w* unnamed")
UNCERTAINTY = _any_word("up down std err error unc sigma")
WEIGHT = _any_word(r"\w*weights? wgt ^w$ sw$ ^sw")
# What a generator or a production notes of a sample. It tells samples apart, but no detector measures it.
BOOKKEEPING = _any_word(
    r"cross\s?section\w* x\s?sec\w* xs k\s?factor filter\s?eff\w* dsid channel\snumber dataset ^lhe\w* ^generator"
    r" alpha\s?q[ce]d scale\spdf ^event\s(?:scale|pdf|x\s[12]|mpi|trials|(?:read|proc)\stime) pt\s?hat"
    r" unique\sid ^f\sbits sum\sw timestamp gps\stime bunch\scrossing random\sseed"
)
CODE = _any_word(r"pdg\w* pid\w* type code status flavou?r charge")
# A score that separates by fewer standard deviations may do so by chance.
CLEARLY = 2


def words(name: str) -> str:
    """Split a name into lower-case words.

    Examples
    --------
    >>> words("isSignal"), words("DNNScore_v2")
    ('is signal', 'dnn score v 2')
    """
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def suggests(name: str, role: re.Pattern[str]) -> bool:
    """Whether a name holds one of a role's words."""
    return role.search(words(name)) is not None


def varies(values: Array) -> bool:
    """Whether a column holds at least two different numbers, and so has been filled."""
    return values.dtype.kind in "biuf" and len(np.unique(values[~np.isnan(values)])) > 1


def separation(values: Array, is_signal: Booleans) -> float:
    """Return AUC − ½ in standard deviations of a score without power: below zero if signal lies low."""
    kept = ~np.isnan(values)
    signal, background = values[kept & is_signal], values[kept & ~is_signal]
    if not (len(signal) and len(background)):
        return 0
    auc = CutScan.from_arrays(signal=signal, background=background).auc
    return (auc - 0.5) / np.sqrt((1 / len(signal) + 1 / len(background)) / 12)


def explained(target: Array, prediction: Array) -> float:
    """Return 1 − RAE, above zero if a prediction is of use. Medians replace sums, so that outliers do not decide."""
    kept = np.isfinite(target) & np.isfinite(prediction)
    truth = target[kept].astype(float)
    spread = np.median(abs(truth - np.median(truth))) if kept.any() else 0
    return float(1 - np.median(abs(prediction[kept] - truth)) / spread) if spread else -np.inf
