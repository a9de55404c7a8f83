# The heart of an LSTM, from `product` neurons: cell = value · open + old cell · shut. Only the two gates learn.
# They must take in the value when `write` is 1, and shut out the noise at all other ticks.
# Look for the cell to hold a value within 0.01 for 100 ticks, although training never asks for more than 30.
#
#   nngraph train gated_cell.yaml
#   nngraph run gated_cell.trained.yaml -x 0.7,1 -x -0.9,0 -x 0.2,0 -x -0.4,1 -x 0.8,0
#   nngraph draw gated_cell.trained.yaml -o gated_cell.png
name: gated_cell
description: A gated memory cell from product neurons
inputs: [value, write]
outputs: [cell]
nodes:
  value: {}
  write: {}
  gate: {labels: [open, shut], activation: sigmoid}
  new: {combine: product}
  old: {combine: product}
  cell: {}
edges:
  - {from: write, to: gate, id: gates}
  - {from: [value, gate.open], to: new, weight: 1}
  - {from: gate.shut, to: old, weight: 1}
  - {from: cell, to: old, weight: 1, delay: 1}
  - {from: [new, old], to: cell, weight: 1}
train:
  - {rule: backprop, optimizer: adam, rate: 0.1, epochs: 200, edges: [gates], rows: ticks, data: writes.csv}
  - {rule: backprop, optimizer: lbfgs, edges: [gates], rows: ticks}
