# Two regressions of a jet's energy, beside the uncorrected measurement. All jets are simulated, by `heppr example`.

files: data/jets.root
weight: weight

target: true_energy
target_label: True jet energy [GeV]

predictions:
  - {name: raw, expression: raw_energy, label: Uncorrected}
  - {name: bdt, expression: bdt_energy, label: BDT}
  - {name: nn, expression: nn_energy, label: Network}

plots: {text: Simulated example}
