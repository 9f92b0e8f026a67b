"""The same strings on the same values, through TTree::Draw and through heppr."""

import json
import subprocess
from itertools import product

import numpy as np
import pytest

from heppr.columns import Jagged
from heppr.errors import ExpressionError
from heppr.expressions import Evaluator, parse
from heppr.expressions.lists import flatten

DRAW = """
import json, sys
import numpy as np
import ROOT

job = json.load(sys.stdin)
tree, buffers = ROOT.TTree("tree", "tree"), {}
for name, (leaf, dtype, _) in job["branches"].items():
    buffers[name] = np.zeros(16, dtype)
    tree.Branch(name, buffers[name], leaf)
for entry in range(job["entries"]):
    for name, (_, _, rows) in job["branches"].items():
        values = np.ravel(rows[entry])
        buffers[name][: len(values)] = values
    tree.Fill()
drawn = {}
for text in job["texts"]:
    # Draw takes the last >> for a histogram's name, so a shift needs another after it.
    count = tree.Draw(f"{text}>>histogram", "", "goff")
    values = tree.GetV1()
    drawn[text] = [values[i] for i in range(count)]
print(json.dumps(drawn))
"""

FUNCTIONS = """
    abs(x) fabs(x) sqrt(a) sq(x) exp(x) log(a) log10(a) sin(x) cos(x) tan(x) asin(x) acos(x) atan(x) atan2(x,a) sinh(x)
    cosh(x) tanh(x) asinh(x) acosh(a) atanh(x) pow(a,x) fmod(a,2.5) min(x,0.1) max(x,0.1) int(5*x) floor(5*x) ceil(5*x)
    round(a/2) sign(c-2) TMath::Abs(x) TMath::Sqrt(a) TMath::Log2(a) TMath::ATan2(x,a) TMath::Power(a,x) TMath::Erf(x)
    TMath::Nint(a/2) TMath::Sign(a,x) TMath::Hypot(a,x) TMath::Max(a,b) TMath::Pi()*x pi*x TVector2::Phi_mpi_pi(a)
""".split()  # noqa: SIM905
IDIOMS = """
    x>=0.7 x>0.2219 x==0.7 n-2 small*small (n>0)+(n>1) 1/2*a -a^2 a^-c !c==1 !(x>0) x>0?a:b a>20?1:b>8?2:3 (a-9)%4
    (a/2)%3 (small&2)!=0 (n>0)&(x>0) (-a)&6 (small>>2)&1 0x10+a Entry$%5 pt pt[] pt*x pt>20&&n>1 Sum$(pt) Sum$(pt>20)
    Sum$(pt*(pt>20)) Sum$(x) Length$(pt) Length$(x) Max$(pt) Max$(-pt) Min$(pt) MaxIf$(pt,pt<20) MinIf$(pt,pt>20)
    pt/Sum$(pt) Alt$(pt[1],-1) Alt$(pt[1]>25,1) Alt$(2*pt[1],x) pt[int(order)] grid grid[1] grid[1][2] grid[][1] grid*x
    Sum$(grid) Sum$(grid[1]) Length$(grid) LocalEntry$ Length$(pt[2]) Length$(pt[1]>25) Length$(pt[1]*pt)
    Length$(pt[n-1]) Length$(Alt$(pt[2],0)) Sum$(pt[2]) Sum$(pt[1]*pt) Max$(-pt[1]) MinIf$(pt[1],x>0) Max$(pt)<20
""".split()  # noqa: SIM905
MISSING = ["pt[0]", "pt[2]*x", "pt[n-1]"]
# The manual's table of differences: what ROOT and heppr give in an event without objects, where c - c is 0.
DIFFERENT = {
    "sqrt(c-c-4)": ([2], np.nan),
    "1/(c-c)": ([0], np.inf),
    "log(c-c)": ([0], -np.inf),
    "asin(c+1)": ([0], np.nan),
    "exp(c+1000)": ([np.exp(700)], np.inf),
    "0<n<2": ([1], 0),
    "2**3**2+c-c": ([64], 512),
    "TMath::QuietNaN()*c?1:2": ([1], 2),
    "sign(TMath::QuietNaN()*c)": ([1], np.nan),
    "(c-c+1)<<(c-c+65)": ([2], 0),
    "n==0||pt[0]>25": ([], 1),
    "Length$(grid[5])": ([3], 0),
}
SIGNS = ["+", "-", "*", "/", "%", "^", "&", "|", "<<", ">>", "<", "==", ">=", "&&", "||"]
# C++ leaves a shift by more than 63 bits undefined.
UNDEFINED = {"a<<b^c", "a>>b^c"}
PAIRS = [f"a{first}b{second}c" for first, second in product(SIGNS, SIGNS)]
PAIRS += [f"{prefix}a{sign}b" for prefix, sign in product("-!", SIGNS)]


def is_accepted(text):
    try:
        parse(text)
    except ExpressionError:
        return False
    return text not in UNDEFINED


@pytest.fixture(scope="module")
def both(root_python):
    rng, entries = np.random.default_rng(3), 50
    counts = np.append(0, rng.integers(0, 4, entries - 1))
    branches = {
        "a": ("a/D", "f8", rng.integers(1, 30, entries).tolist()),
        "b": ("b/D", "f8", rng.integers(5, 12, entries).tolist()),
        "c": ("c/D", "f8", rng.integers(1, 5, entries).tolist()),
        "x": ("x/F", "f4", [0.7, 0.2219, *rng.uniform(-1, 1, entries - 2)]),
        "n": ("n/i", "u4", counts.tolist()),
        "small": ("small/b", "u1", rng.integers(0, 256, entries).tolist()),
        "pt": ("pt[n]/F", "f4", [rng.exponential(30, count).tolist() for count in counts]),
        "order": ("order[n]/I", "i4", [rng.permutation(count).tolist() for count in counts]),
        "grid": ("grid[2][3]/D", "f8", rng.normal(size=(entries, 2, 3)).tolist()),
    }
    texts = [*FUNCTIONS, *IDIOMS, *MISSING, *DIFFERENT, *filter(is_accepted, PAIRS)]
    job = json.dumps({"branches": branches, "entries": entries, "texts": texts})
    result = subprocess.run([root_python, "-c", DRAW], input=job, capture_output=True, text=True, check=True)
    evaluator = Evaluator({name: column(rows, dtype) for name, (_, dtype, rows) in branches.items()}, entries)
    drawn = json.loads(result.stdout.splitlines()[-1])
    return {text: (flatten(evaluator(parse(text))).astype(float), drawn[text]) for text in texts}


def column(rows, dtype):
    if not isinstance(rows[0], list):
        return np.array(rows, dtype)
    return Jagged(np.cumsum([0, *map(len, rows)]), column([item for row in rows for item in row], dtype))


@pytest.mark.parametrize("text", FUNCTIONS + IDIOMS)
def test_values_equal_those_of_draw(both, text):
    np.testing.assert_allclose(*both[text], rtol=1e-13)


@pytest.mark.parametrize("text", MISSING)
def test_the_events_that_draw_drops_are_nan(both, text):
    values, drawn = both[text]
    np.testing.assert_equal(values[~np.isnan(values)], [value for value in drawn if not np.isnan(value)])


@pytest.mark.parametrize("text", DIFFERENT)
def test_the_differences_that_the_manual_lists(both, text):
    (values, drawn), (in_root, here) = both[text], DIFFERENT[text]
    np.testing.assert_equal(values[0], here)
    np.testing.assert_allclose(drawn[:1] if len(drawn) == len(values) else [], in_root)


def test_operators_group_as_in_draw_or_are_refused(both):
    # ROOT itself refuses a few, such as a>=b>=c.
    accepted = [text for text in PAIRS if text in both and both[text][1]]
    assert len(accepted) > 200
    assert [text for text in accepted if not np.allclose(*both[text], rtol=1e-13)] == []
