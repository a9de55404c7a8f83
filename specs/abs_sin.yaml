# One hidden layer can bend to any curve. This one learns y = |sin x| from 0 to 2π.
# Look for an rms error below 0.05, and for the largest errors at the corner x = π, which smooth neurons round off.
#
#   nngraph train abs_sin.yaml
#   nngraph plot function abs_sin.trained.yaml -o abs_sin.png
name: abs_sin
description: Backpropagation fits y = |sin x|
inputs: [x]
outputs: [y]
nodes:
  x: {scale: standard}
  hidden: {size: 12, activation: tanh, threshold: {uniform: [-2, 2]}}
  y: {}
edges:
  - {from: x, to: hidden, weight: {uniform: [-2, 2]}}
  - {from: hidden, to: y}
train:
  - {rule: backprop, data: abs_sin.csv, rate: {start: 0.02, end: 0.002}, momentum: 0.9, epochs: 2000}
