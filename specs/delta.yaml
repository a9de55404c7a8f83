# Widrow and Hoff's delta rule moves each weight by rate · error · input. The targets here are 2a − 3b + 1.
# Look for the weights to reach 2 and −3, and the bias 1, so that a = b = 10 gives −9.
#
#   nngraph explain delta.yaml --steps 2
#   nngraph train delta.yaml
#   nngraph run delta.trained.yaml -x 10,10
#   nngraph draw delta.trained.yaml -o delta.png
name: delta
description: The delta rule fits a plane
inputs: [x]
outputs: [y]
nodes:
  x: {labels: [a, b]}
  y: {}
edges:
  - {from: x, to: y, weight: 0}
train:
  - rule: delta
    rate: 0.1
    shuffle: false
    goal: 1e-12
    data:
      inputs: [[1, 0], [0, 1], [1, 1], [-1, 2], [2, -1]]
      targets: [3, -2, 0, -7, 8]
