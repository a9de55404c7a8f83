# Rosenblatt's rule on four points, small enough to check on paper.
# Look for w = (−2, −2) and b = −1 after the first sample, and no change after that.
#
#   nngraph explain perceptron.yaml --steps 8
#   nngraph train perceptron.yaml
#   nngraph plot regions perceptron.trained.yaml -o perceptron.png
name: perceptron
description: The perceptron rule, as a worked example
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2}
  y: {activation: step}
edges:
  - {from: x, to: y, weight: 0}
train:
  - rule: perceptron
    rate: 1
    shuffle: false
    data:
      inputs: [[2, 2], [1, -2], [-2, 2], [-1, 0]]
      targets: [0, 1, 0, 1]
