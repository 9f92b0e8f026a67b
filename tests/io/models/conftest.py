import numpy as np
import pytest

# These are programs for other environments.
collect_ignore = ["train_tmva.py", "train_old_xgboost.py"]


@pytest.fixture(scope="session")
def training():
    """Three inputs, of which some are missing, and three classes."""
    rng = np.random.default_rng(5)
    labels = rng.integers(0, 3, 600)
    matrix = rng.normal(labels[:, None] * [1, -0.5, 0.2]).astype(np.float32)
    matrix[rng.random(matrix.shape) < 0.05] = np.nan
    return matrix, labels


@pytest.fixture(scope="session")
def tmva_text():
    """A small weights file on the inputs a, b and c, with only what early versions of TMVA 4 wrote."""

    def split(side, variable, cut, children):
        return f'<Node pos="{side}" IVar="{variable}" Cut="{cut}" cType="1" nS="5" nB="5" nType="0">{children}</Node>'

    def leaf(side, signal):
        return f'<Node pos="{side}" IVar="-1" Cut="0" cType="1" nS="{signal}" nB="{4 - signal}" nType="1"/>'

    variables = "".join(f'<Variable Expression="{name}" Internal="{name}"/>' for name in "abc")
    first = split("s", 0, 0.5, leaf("l", 1) + split("r", 1, -1, leaf("l", 2) + leaf("r", 4)))
    second = split("s", 2, 0, leaf("l", 0) + leaf("r", 3))
    return f"""<?xml version="1.0"?>
<MethodSetup Method="BDT::small"><GeneralInfo><Info name="Creator" value="someone"/></GeneralInfo>
<Options><Option name="UseYesNoLeaf">False</Option></Options><Variables>{variables}</Variables>
<Weights NTrees="2"><BinaryTree boostWeight="3">{first}</BinaryTree><BinaryTree boostWeight="1">{second}</BinaryTree>
</Weights></MethodSetup>"""
