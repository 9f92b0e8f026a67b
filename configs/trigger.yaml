# A jet trigger's study: two algorithms at the same rate, on simulated events.
signal: {files: data/trigger_signal.root, name: ttbar, label: '$t\bar{t}$'}

# Bunches cross at 31 000 kHz, and a zero-bias sample is a random choice of those crossings.
background: {files: data/zero_bias.root, name: zero bias, rate: 31000}

discriminants:
  - {name: cone, expression: cone_pt, label: 'Cone $p_T$ [GeV]'}
  - {name: network, expression: network_pt, label: 'Network $p_T$ [GeV]'}

working_points: [{rate: 50}, {threshold: 120}]

# Only the signal has a true jet.
versus: {expression: gen_pt, label: 'True jet $p_T$ [GeV]', bins: 28, range: [20, 300], signal_only: true}

plots: {text: Simulated example}
