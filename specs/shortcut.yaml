# With a shortcut from the inputs to the output, XOR needs only one hidden neuron.
# Look for outputs within 0.1 of 0, 1, 1, 0. Delete the last edge, and training misses its goal.
#
#   nngraph train shortcut.yaml
#   nngraph run shortcut.trained.yaml xor.csv
#   nngraph draw shortcut.trained.yaml -o shortcut.png
name: shortcut
description: Shortcut connections solve XOR with one hidden neuron
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2}
  hidden: {activation: sigmoid}
  y: {activation: sigmoid}
edges:
  - {from: x, to: hidden}
  - {from: hidden, to: y}
  - {from: x, to: y}
train:
  - {rule: backprop, data: xor.csv, rate: 0.5, momentum: 0.9, goal: 0.001, epochs: 10000}
