# A neuron that feeds itself is one bit of memory.
# Look for `q` to turn on at a pulse of `set`, and to stay on by itself until a pulse of `reset`.
#
#   nngraph run latch.yaml pulses.csv --rows ticks
#   nngraph explain latch.yaml pulses.csv --rows ticks --steps 3
#   nngraph plot traces latch.yaml pulses.csv --rows ticks -o latch.png
name: latch
description: A latch from one self-feedback neuron
inputs: [set, reset]
outputs: [q]
nodes:
  set: {}
  reset: {}
  q: {activation: step, threshold: 0.5}
edges:
  - {from: set, to: q, weight: 1}
  - {from: reset, to: q, weight: -2}
  - {from: q, to: q, weight: 1}
