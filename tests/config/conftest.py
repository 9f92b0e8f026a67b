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
