# Jaeger's echo state network. The output feeds a fixed random reservoir, and only the readout is learnt.
# Led along the chaotic Mackey-Glass series and then let go, the network goes on generating it by itself.
# Look for an error below 0.001 after 84 free ticks. Chaos parts the two curves only much later.
#
#   python mackey_glass.py
name: mackey_glass
description: An echo state network generates Mackey-Glass
outputs: [y]
nodes:
  pool: {size: 1000, activation: tanh, spectral_radius: 0.8, bias: {uniform: [-0.2, 0.2]}}
  y: {}
edges:
  - {from: pool, to: pool, connect: {random: 0.01}, weight: {uniform: [-1, 1]}}
  - {from: y, to: pool, weight: {uniform: [-1, 1]}, delay: 1}
  - {from: pool, to: y, weight: 0}
train:
  - {rule: ridge, rows: ticks, warmup: 200, penalty: 1e-14, data: {file: mackey_glass.csv, samples: 0:3000}}
