# Three copies of a memory that holds (1, 1, 1) start with their first neuron wrong. They differ only in
# each neuron's weight to itself. Look for `none` to correct the error, for `positive` to keep it, and for
# `negative` never to settle. This is why Hopfield's matrix has zeros on its diagonal.
#
#   nngraph run self_feedback.yaml --rows ticks --ticks 4
#   nngraph plot traces self_feedback.yaml --ticks 6 -o self_feedback.png
name: self_feedback
description: A Hopfield memory with and without self-feedback
outputs: [none, positive, negative]
nodes:
  none: &memory {size: 3, activation: sign, state: [-1, 1, 1]}
  positive: *memory
  negative: *memory
edges:
  - {from: none, to: none, connect: others, weight: 1}
  - {from: positive, to: positive, connect: others, weight: 1}
  - {from: negative, to: negative, connect: others, weight: 1}
  - {from: positive, to: positive, connect: one_to_one, weight: 3}
  - {from: negative, to: negative, connect: one_to_one, weight: -3}
dynamics: {update: serial}
