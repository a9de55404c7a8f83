# Four kinds of neuron read the same input. The ramp is the linear one, clipped to 0..1.
# Look at the stochastic neuron: it gives only 0 or 1, but its mean over many runs is the sigmoid.
#
#   nngraph run neurons.yaml -x -2 -x 0.5 -x 0.5 -x 2
#   python neurons.py
name: neurons
description: Linear, sigmoid, ramp and stochastic neurons side by side
inputs: [x]
outputs: [linear, sigmoid, ramp, stochastic]
nodes:
  x: {}
  linear: {}
  sigmoid: {activation: sigmoid}
  ramp: {activation: ramp}
  stochastic: {activation: step, temperature: 1}
edges:
  - {from: x, to: [linear, sigmoid, ramp, stochastic], weight: 1}
