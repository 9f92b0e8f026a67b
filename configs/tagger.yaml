# A flavour tagger's study: two b-taggers against charm and light jets, on simulated jets.
files: data/tagger.root
cut: pt < 250

signal: {name: b, label: $b$-jets, cut: flavour == 5}
background:
  - {name: c, label: $c$-jets, cut: flavour == 4}
  - {name: light, label: Light jets, cut: flavour == 0}

# The charm fraction fc is scanned. Every other result is at its `value`.
discriminants:
  name: '{tagger}'
  expression: log({tagger}_pb / (fc * {tagger}_pc + (1 - fc) * {tagger}_pu))
  scan: {name: fc, value: 0.2, range: [0.02, 0.98], steps: 49}
  each: {tagger: [GN2, DL1]}
reference: DL1

working_points:
  - {signal_efficiency: 0.7}
  - {signal_efficiency: 0.85}
  - {background_efficiency: 0.01, background: light}

# The other flavours get the spectrum of the b-jets, so that no rejection is owed to kinematics.
reweight:
  to: b
  variables:
    - {expression: pt, label: '$p_T$ [GeV]', edges: [20, 30, 40, 60, 85, 110, 140, 175, 250]}
    - {expression: abs(eta), label: '$|\eta|$', bins: 5, range: [0, 2.5]}

versus: {expression: pt, label: '$p_T$ [GeV]', edges: [20, 40, 60, 100, 250]}
variables: [GN2_pb, GN2_pc, GN2_pu]

plots: {text: Simulated example}
