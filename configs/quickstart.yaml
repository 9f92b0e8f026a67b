# Which of three scores best finds a 1.5 TeV resonance? All events are simulated.
#
#   heppr example DIR                  writes this file, and the ROOT files in DIR/data
#   heppr run DIR/quickstart.yaml

tree: Events
weight: genWeight * puWeight    # some generator weights are negative
cut: pt > 300 && mass > 1000    # as in TTree::Draw, or in Python
luminosity: 138                 # 1/fb
sum_of_weights: {tree: Runs, expression: genEventSumw}

# Paths start at this file's folder. A glob or a list of files serves too.
signal: {name: X, label: 'X (1.5 TeV)', files: data/signal.root, cross_section: 0.0012}    # pb
background:
  - {name: QCD, files: data/qcd.root, cross_section: 12}
  - {name: ttbar, label: '$t\bar{t}$', files: data/ttbar.root, cross_section: 0.15}
  - {name: wjets, label: W+jets, files: data/wjets.root, cross_section: 0.35}

discriminants:
  - {name: bdt, label: BDT}
  - {name: nn, label: Network}
  - {name: distance, label: Centroid distance, signal_is: low}

plots: {text: Simulated example, energy: 13}
