# This one fails, as it must: a perceptron draws one straight line, and none separates XOR.
# Look for training to report the failure, and for `explain` to show the same weights come round again.
#
#   nngraph train perceptron_xor.yaml
#   nngraph explain perceptron_xor.yaml --steps 16
#   nngraph plot regions perceptron_xor.trained.yaml --limits -0.5:1.5 -o perceptron_xor.png
name: perceptron_xor
description: The perceptron fails on XOR
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2}
  y: {activation: step}
edges:
  - {from: x, to: y, weight: 0}
train:
  - {rule: perceptron, data: xor.csv, shuffle: false, epochs: 100}
