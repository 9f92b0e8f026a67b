# The questions that a referee asks about the network. All events are simulated, by `heppr example`.

tree: Events
weight: genWeight * puWeight
cut: pt > 300 && mass > 1000
luminosity: 138
sum_of_weights: {tree: Runs, expression: genEventSumw}

signal: {name: X, label: 'X (1.5 TeV)', files: data/signal.root, cross_section: 0.0012}    # pb
background:
  - {name: QCD, files: data/qcd.root, cross_section: 12}
  - {name: ttbar, label: '$t\bar{t}$', files: data/ttbar.root, cross_section: 0.15}
  - {name: wjets, label: W+jets, files: data/wjets.root, cross_section: 0.35}

discriminants:
  - {name: bdt, label: BDT}
  - {name: nn, label: Network}

working_points:
  - {name: loose, signal_efficiency: 0.8}
  - {name: tight, signal_efficiency: 0.5}

# Is it really better than the BDT? Only at tight cuts: the two ROC curves cross.
reference: bdt
event_id: event

# Is it overtrained? A little. The training events are another tree of the same files.
train: {tree: TrainEvents}

# Is it flat in pT, and does it sculpt the background's mass? It has learnt where the resonance is.
versus:
  - {name: pt, edges: [300, 400, 500, 600, 700, 900], label: '$p_T$ [GeV]'}
  - {name: mass, bins: 20, range: [1000, 2000], label: '$m_{jj}$ [GeV]'}

# How stable is it? Each branch on the left is replaced by the expression on its right.
variations:
  - {name: pileup, label: Pile-up, up: {puWeight: puWeightUp}, down: {puWeight: puWeightDown}}
  - name: jet_energy_scale
    label: Jet energy scale
    up: {pt: 1.02 * pt, mass: 1.02 * mass}
    down: {pt: 0.98 * pt, mass: 0.98 * mass}

plots:
  text: Simulated example
  energy: 13
  binning: {nn: {scale: logit}}    # its score saturates at 0 and 1
