# A radial basis network. Each hidden neuron is a Gaussian bump, and its incoming weights are its centre.
# Kohonen's rule spreads the centres over the data, and then least squares gives each bump its height.
# Look for an rms error below 0.05 on the test rows of z = sin(2πa) · cos(2πb), with no backpropagation.
#
#   nngraph train rbf.yaml
#   nngraph plot function rbf.trained.yaml -o rbf.png
name: rbf
description: A radial basis network
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2}
  bumps: {shape: [6, 6], combine: distance, activation: exp, gain: 8}
  y: {}
edges:
  - {from: x, to: bumps, weight: {uniform: [0, 1]}}
  - {from: bumps, to: y}
train:
  - {rule: kohonen, epochs: 5, data: {file: surface.csv, test: 0.2}}
  - {rule: ridge}
