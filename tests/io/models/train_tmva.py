"""Run by ROOT's own Python in an empty folder: trains TMVA's methods, and stores what TMVA::Reader makes of them."""

from array import array
from xml.etree import ElementTree

import numpy as np
import ROOT

TMVA = ROOT.TMVA
VARIABLES = ["x", "size := abs(y)", "z+x", "n"]
METHODS = {
    "Classification": {
        "ada": "",
        "purity": "UseYesNoLeaf=False:MaxDepth=5",
        "real": "BoostType=RealAdaBoost",
        "bagging": "BoostType=Bagging",
        "gradient": "BoostType=Grad:Shrinkage=0.3:UseBaggedBoost",
        "pruned": "PruneMethod=CostComplexity:PruneStrength=5:MaxDepth=6",
        "normalised": "VarTransform=N",
        "decorrelated": "VarTransform=D",
        "components": "VarTransform=P",
        "chained": "VarTransform=N,D_Signal",
        "some": "VarTransform=N(n,x)",
        "gaussian": "VarTransform=G",
        "fisher_cuts": "UseFisherCuts:MinLinCorrForFisher=0.1",
        "preselection": "DoPreselection",
        "linear": None,
    },
    "Multiclass": {"classes": "BoostType=Grad:Shrinkage=0.3"},
    "Regression": {
        "regression": "BoostType=Grad:Shrinkage=0.3",
        "scaled_target": "BoostType=Grad:VarTransform=N",
        "averaged": "BoostType=Bagging",
        "median": "BoostType=AdaBoostR2:MaxDepth=4:MinNodeSize=2",
    },
}
rng = np.random.default_rng(1)


def sample(mean):
    tree = ROOT.TNtuple(f"tree{mean}", "", "x:y:z:n:target")
    for x, y, z in rng.normal(mean, 1, (400, 3)):
        tree.Fill(x, y, z, rng.poisson(1 + mean), 50 + 10 * x + y * z)
    return tree


def train(kind, methods):
    output = ROOT.TFile(f"{kind}.root", "recreate")
    factory = TMVA.Factory("job", output, f"Silent:!DrawProgressBar:Transformations=I:AnalysisType={kind}")
    loader = TMVA.DataLoader("data")
    for variable in VARIABLES:
        loader.AddVariable(variable, "I" if variable == "n" else "F")
    if kind == "Regression":
        loader.AddTarget("target")
        loader.AddRegressionTree(trees[0])
    else:
        for tree, name in zip(trees, ["Signal", "Background", "top"][: 2 + (kind == "Multiclass")], strict=False):
            loader.AddTree(tree, name)
    loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "SplitMode=Random:!V")
    for name, options in methods.items():
        method = ("Fisher", name, "") if options is None else ("BDT", name, f"NTrees=25:{options}")
        factory.BookMethod(loader, *method)
    factory.TrainAllMethods()
    if kind == "Classification":
        factory.TestAllMethods()
        factory.EvaluateAllMethods()
    output.Close()


def probes(path):
    """Random entries, entries on each cut and on the floats beside it, and some that are not finite."""
    cuts = [(int(node.get("IVar")), np.float32(node.get("Cut"))) for node in ElementTree.parse(path).iter("Node")]
    special = [(variable, value) for variable in range(4) for value in (np.nan, np.inf, -np.inf)] * 5
    for variable, cut in cuts:
        if 0 <= variable < 4:
            special += [(variable, value) for value in (cut, *np.nextafter(cut, np.float32([-np.inf, np.inf])))]
    rows = rng.normal(0.5, 1, (len(special) + 200, 4)).astype(np.float32)
    for row, (variable, value) in zip(rows, special, strict=False):
        row[variable] = value
    return rows


def read(kind, name):
    path = f"data/weights/job_{name}.weights.xml"
    reader, buffers = TMVA.Reader("Silent"), [array("f", [0]) for _ in VARIABLES]
    for variable, buffer in zip(VARIABLES, buffers, strict=True):
        reader.AddVariable(variable, buffer)
    reader.BookMVA(name, path)
    evaluate = {"Multiclass": reader.EvaluateMulticlass, "Regression": reader.EvaluateRegression}.get(kind)
    rows, scores = probes(path), []
    for row in rows:
        for buffer, value in zip(buffers, row, strict=True):
            buffer[0] = value
        scores.append(list(evaluate(name)) if evaluate else [reader.EvaluateMVA(name)])
    np.savez(name, rows=rows, scores=scores)


trees = [sample(mean) for mean in (1, 0, 2)]
for kind, methods in METHODS.items():
    train(kind, methods)
    for name in methods:
        read(kind, name)
