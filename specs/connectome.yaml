# A nervous system read from a wiring file. This animal is made up: for a real one, name its file and its cells.
# Look for a touch on the head to drive the backward muscle harder than the forward one, and a touch on the
# tail to do the opposite. With the command cell BACK silenced, a touch on the head no longer backs it away.
#
#   nngraph run connectome.yaml -x 1,0 -x 0,1
#   nngraph run connectome.yaml -x 1,0 --clamp cells.BACK=0
#   nngraph draw connectome.yaml -o connectome.png
name: connectome
description: A connectome from a wiring file
inputs: [head, tail]
outputs: [cells.MUSCLE_B, cells.MUSCLE_F]
nodes:
  head: {}
  tail: {}
  cells: {labels: {file: wiring.csv}, activation: tanh, leak: 0.5}
edges:
  - {from: head, to: [cells.HEAD_L, cells.HEAD_R], weight: 1}
  - {from: tail, to: [cells.TAIL_L, cells.TAIL_R], weight: 1}
  - {from: cells, to: cells, connect: {file: wiring.csv, where: {type: excitatory}}, scale: 0.1}
  - {from: cells, to: cells, connect: {file: wiring.csv, where: {type: inhibitory}}, scale: -0.1}
  - {from: cells, to: cells, connect: {file: wiring.csv, where: {type: gap}}, scale: 0.05, symmetric: true}
