# Where to cut, how to categorise, and what to hand to the fit. All events are simulated, by `heppr example`.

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

# Each is a real cut: its reported threshold reproduces every number in its row.
working_points:
  - {name: loose, signal_efficiency: 0.9}
  - {name: medium, background_efficiency: 0.01}
  - {name: tight, background_efficiency: 0.001, background: QCD}
  - {name: legacy, threshold: 0.6, discriminant: bdt}

metrics: {partial_auc: [0, 0.01]}    # the mean signal efficiency over this range of background efficiency

# The cut with the best expected significance, and the best boundaries of four categories.
optimize: {figure_of_merit: asimov, background_uncertainty: 0.02, categories: 4}

exports: [root, hepdata, pyhf]       # histograms.root, hepdata/ and workspace.json

plots:
  text: Simulated example
  energy: 13
  note: '$p_T$ > 300 GeV, $m_{jj}$ > 1 TeV'
  binning:                           # of the figures alone: no metric depends on them
    bdt: {bins: 20, range: [-1, 1]}
    nn: {scale: logit}               # spreads out a score that saturates at 0 and 1
