# No straight line separates XOR's ones from its zeros, but a hidden layer and backpropagation do.
# Look for outputs within 0.1 of 0, 1, 1, 0. `explain` shows the first update as on paper.
#
#   nngraph train xor.yaml
#   nngraph run xor.trained.yaml xor.csv
#   nngraph explain xor.yaml --steps 1
#   nngraph draw xor.trained.yaml -o xor.png
name: xor
description: XOR by backpropagation
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2}
  hidden: {size: 4, activation: sigmoid}
  y: {activation: sigmoid}
edges:
  - {from: x, to: hidden}
  - {from: hidden, to: y}
train:
  - {rule: backprop, data: xor.csv, rate: 0.5, momentum: 0.9, goal: 0.001}
