# Each neuron in a line excites its near neighbours and inhibits those further off: a Mexican hat.
# Look for a broad, noisy input to become one sharp bubble of activity near its middle, with silence elsewhere.
#
#   nngraph run bubble.yaml hump.csv
#   nngraph plot traces bubble.yaml hump.csv --ticks 60 -o bubble.png
name: bubble
description: Mexican-hat wiring forms a bubble of activity
inputs: [x]
outputs: [line]
nodes:
  x: {size: 40}
  line: {size: 40, activation: ramp, leak: 0.1}
edges:
  - {from: x, to: line, connect: one_to_one, weight: 1}
  - {from: line, to: line, weight: {mexican_hat: {excite: 0.6, narrow: 3, inhibit: 0.3, wide: 15}}}
dynamics: {max_ticks: 10000}
