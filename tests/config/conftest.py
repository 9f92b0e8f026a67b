import textwrap

import pytest

from heppr.config import load_config
from heppr.errors import ConfigError

FULL = r"""
tree: Events
weight: genWeight * puWeight
cut: nJet >= 2 && abs(eta) < 2.4
aliases: {ht: Sum$(Jet_pt), hard: ht > 500}
luminosity: 138
sum_of_weights: {tree: Runs, expression: genEventSumw}
signal: {name: ttH, label: '$t\bar{t}H$', files: mc/ttH/*.root, cross_section: 0.507, cut: hard}
background:
  - {files: mc/tt/*.root, extra_weight: topPtWeight, expected_yield: 52000, aliases: {ht: HT}}
  - {name: low, group: QCD, files: [a.root, b.root], cross_section: 7, luminosity: 36.3, weight: genWeight,
     sum_of_weights: {histogram: cutflow, bin: 1}, train: low_train.root, color: '#ff0000'}
  - {name: high, group: QCD, files: high.root, scale: 1.2, friends: {nn: {files: scores.root, tree: Scores}}}
discriminants:
  - bdt
  - {name: gnn, expression: p_sig / (p_sig + p_bkg), label: GNN, signal: ttH}
  - {name: distance, signal_is: Low, group: K-means}
reference: bdt
event_id: event
working_points:
  - {name: loose, signal_efficiency: 0.9}
  - {background_efficiency: 1e-3, background: QCD}
  - {threshold: 0.2219, discriminant: bdt}
metrics: {beta: 2, partial_auc: [0, 0.01]}
optimize: {figure_of_merit: Asimov, background_uncertainty: 0.1, categories: 4}
versus:
  - {name: pt, expression: jet_pt, edges: [20, 50, 100, 300]}
  - {expression: abs(eta), bins: 24, range: [0, 2.4]}
train: {tree: TrainTree}
variations:
  - {name: pileup, up: {puWeight: puWeightUp}, down: {puWeight: puWeightDown}}
  - {name: jes, up: {Jet_pt: 1.02 * Jet_pt}}
  - {name: jer, down: {tree: jer/Events-down}}
plots: {style: cms, text: Preliminary, energy: 13.6, formats: PDF}
exports: [root, HEPData, pyhf]
output: results/ttH
"""

SEARCH = r"""
tree: Events
weight: genWeight * topPt
cut: trigger
aliases: {ht: Sum$(Jet_pt)}
friends: {extra: {tree: Extra}}
luminosity: 138
sum_of_weights: {tree: Runs, expression: genEventSumw}
signal:
  name: m{mass}_{year}
  label: '$m_{X} = {mass}$, $Z_{{year}}$'
  group: m{mass}
  files: sig/m{mass}_{year}.root
  parameter: '{mass}'
  cross_section: 0.1
  each: {mass: [300, 500], year: [2017, 2018]}
background:
  - {files: dy.root, scale: 1}
  - name: '{process}'
    files: '{files}'
    cross_section: '{xs}'
    each: [{process: tt, xs: 830, files: [a.root, b.root]}, {process: tW, xs: 70, files: c.root}]
observed: {files: data/*.root, cut: golden, blind: bdt > 0.4}
parameter_label: '$m_X$ [GeV]'
models:
  bdt: {file: bdt.json, inputs: [pt, abs(eta), m_jj]}
  old: weights/TMVAClassification_BDT.weights.xml
  net: {file: net.onnx, inputs: [pt, abs(eta)], outputs: [pb, pc, pu]}
discriminants:
  - bdt
  - {name: 'pnn{mass}', signal: 'm{mass}', parameter: '{mass}', each: {mass: [300, 500]}}
  - {name: kfold, folds: {index: event % 3, scores: [b0, b1, b2]}}
  - name: GN2
    expression: log(net.pb / (fc * net.pc + (1 - fc) * net.pu))
    scan: {name: fc, value: 0.2, range: [0.02, 0.98], steps: 49}
variables: [pt, {expression: abs(eta), bins: 12}, {expression: m_jj, bins: 30, range: [0, 600]}]
importance: true
regions:
  - {name: SR, cut: nb >= 2}
  - {name: CR, cut: nb == 0, control: true, blind: False}
variations:
  - {name: top_pt, samples: [tt], up: {topPt: topPt^2}, down: {topPt: 1}}
  - {name: signal_xs, samples: m300, normalisation: 0.06, label: Signal rate}
  - {name: '{x}_scale', up: {'{x}': '1.02 * {x}'}, each: {x: [pt, m_jj]}}
working_points: [{signal_efficiency: 0.5}, {signal_efficiency: 0.5, signal: m500}]
reweight: {to: tt, variables: [{expression: pt, edges: [20, 50, 100]}, {name: eta, bins: 5, range: [0, 2.5]}]}
optimize: {figure_of_merit: punzi, sigma: 5, min_entries: 10, simulation_uncertainty: true, categories: 4}
fit: {free: [tt]}
exports: [pyhf, combine]
"""

TAGGERS = """
files: jets.root
classes: [{name: QCD, cut: label == 0, scale: 1}, {name: Hbb, cut: label == 1, scale: 1}]
classifiers:
  - {name: ParT, scores: {Hbb: part_hbb, QCD: part_qcd}}
  - {name: PN, scores: 'pn[{index}]'}
  - 'p_{class}'
  - {name: 'seed{n}', scores: 's{n}_{class}', each: {rows: [{n: 1}, {n: 2}]}}
  - {name: kfold, folds: {index: event % 2, scores: ['a_{class}', {QCD: b0, Hbb: b1}]}}
  - {name: cuts, prediction: mass > 100}
reference: PN
against: QCD
working_points: [{signal_efficiency: 0.5}, {signal_efficiency: 0.99, signal: Hbb, discriminant: PN}]
versus: {name: pt, edges: [0, 1]}
variations: [{name: a, up: {part_hbb: x}}, {name: b, up: {b1: x}}, {name: c, up: {nb: x}}]
regions: [nb > 0, {name: all}]
observed: [{files: a.root, blind: 'no'}, b.root]
variables: {name: pt, range: [0, 400]}
reweight: {to: QCD, variables: {name: pt, edges: [0, 1]}}
optimize: {figure_of_merit: expected_limit, categories: 2}
fit: QCD
exports: [root, combine]
"""

ENERGIES = """
files: showers.root
samples: [{name: barrel, cut: abs(eta) < 1.4, group: all}, {name: endcap, cut: abs(eta) > 1.5, group: all}]
target: e
models: {net: net.onnx}
predictions: [net, {name: kfold, folds: {index: event % 2, scores: [a, b]}}]
reference: net
versus: {name: eta, bins: 2, range: [0, 3]}
variables: eta
regions: {name: 'pu{n}', cut: 'pu > {n}', each: {n: [0, 30]}}
"""


@pytest.fixture(scope="session")
def studies():
    """Configurations of each workflow that use the keys that `full` lacks."""
    return {"search": SEARCH, "taggers": TAGGERS, "energies": ENERGIES}


@pytest.fixture(scope="session")
def full():
    """A configuration that uses nearly every key."""
    return FULL


@pytest.fixture
def load(tmp_path):
    """Load YAML, given as text or bytes, from a file named job.yaml."""

    def load(text):
        path = tmp_path / "job.yaml"
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return load_config(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The message with which YAML is refused, without the file's folder."""

    def refusal(text):
        with pytest.raises(ConfigError) as caught:
            load(text)
        return str(caught.value).replace(str(tmp_path / "job.yaml"), "job.yaml")

    return refusal
