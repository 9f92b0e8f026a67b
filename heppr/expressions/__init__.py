"""The language of cuts, weights and discriminants: parsed into trees, evaluated on columns, never run as code.

Examples
--------
>>> import numpy as np
>>> cut = parse("20 < pt < 50 and not TMath::Abs(eta) > 2.5")
>>> print(cut)
20 < pt && pt < 50 && !(abs(eta) > 2.5)
>>> Evaluator({"pt": np.array([30.0, 60.0]), "eta": np.array([1.0, 1.0])}, length=2)(cut)
array([ True, False])
"""

from heppr.expressions.aliases import expand_aliases, substitute, with_parts_replaced
from heppr.expressions.builders import binary, call, chosen, conjunction, number, product
from heppr.expressions.evaluator import Evaluator, as_cut
from heppr.expressions.functions import CONSTANTS
from heppr.expressions.parser import parse
from heppr.expressions.parts import conjuncts, factors
from heppr.expressions.providers import mapped, predicted
from heppr.expressions.readings import ambiguous_name, readings
from heppr.expressions.scores import as_score
from heppr.expressions.tree import Expression, Provider, fingerprint, has_model, names, uses_position

__all__ = [
    "CONSTANTS",
    "Evaluator",
    "Expression",
    "Provider",
    "ambiguous_name",
    "as_cut",
    "as_score",
    "binary",
    "call",
    "chosen",
    "conjunction",
    "conjuncts",
    "expand_aliases",
    "factors",
    "fingerprint",
    "has_model",
    "mapped",
    "names",
    "number",
    "parse",
    "predicted",
    "product",
    "readings",
    "substitute",
    "uses_position",
    "with_parts_replaced",
]
