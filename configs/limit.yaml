# From the trees to the blinded figure, the expected limit and the datacard. Even the "observed" events are simulated.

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
observed: {files: data/observed.root, blind: bdt > 0.4}    # these entries are dropped as they are read

discriminants: {name: bdt, label: BDT}
variables: {expression: mass, label: '$m_{jj}$ [GeV]', bins: 20, range: [1000, 3000]}

regions:
  - {name: SR, label: Signal region, cut: nb < 2}
  - {name: CR, label: Top control region, cut: nb == 2, control: true, blind: false}

variations:
  - {name: pileup, label: Pile-up, up: {puWeight: puWeightUp}, down: {puWeight: puWeightDown}}
  - {name: wjets_xs, label: W+jets cross-section, samples: wjets, normalisation: 0.2}

optimize: {categories: 4}
fit: {free: [QCD, ttbar]}      # their normalisations float
exports: [pyhf, combine]       # workspace.json and combine/datacard.txt

plots:
  text: Simulated example
  energy: 13
  binning: {bdt: {bins: 20, range: [-1, 1]}}
