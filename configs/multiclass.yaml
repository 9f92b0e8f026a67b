# A jet tagger with four classes. All jets are simulated, by `heppr example`.

files: data/jets.root    # its only tree is found by itself
weight: weight

# The class with the highest score is the prediction.
classes:
  - {name: QCD, cut: label == 0, score: p_qcd}
  - {name: W, cut: label == 1, score: p_w, label: '$W \to q\bar{q}$'}
  - {name: Hbb, cut: label == 2, score: p_hbb, label: '$H \to b\bar{b}$'}
  - {name: top, cut: label == 3, score: p_top}

# For each pair of classes, on p_i / (p_i + p_j).
working_points:
  - {signal_efficiency: 0.5}
  - {signal_efficiency: 0.8}

metrics: {average_over: [W, Hbb, top]}    # so that QCD, the majority, does not dominate the averages

plots: {text: Simulated example}
