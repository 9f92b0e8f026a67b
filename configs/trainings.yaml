# Five trainings of one anomaly score, beside a supervised classifier. All events are simulated, by `heppr example`.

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

# A group is drawn as the median of its members, with a band that holds 68% of them.
discriminants:
  - {name: bdt, label: Supervised BDT}
  - {name: anomaly_1, group: Anomaly score}
  - {name: anomaly_2, group: Anomaly score}
  - {name: anomaly_3, group: Anomaly score}
  - {name: anomaly_4, group: Anomaly score}
  - {name: anomaly_5, group: Anomaly score}

plots:
  text: Simulated example
  energy: 13
  figures: [group_improvement, significance_improvement, rejection, roc, summary]
  options:
    roc: {x_scale: log, x_range: [1e-4, 1]}
