# A Hopfield memory stores the letters A, J, L and Z by Hebb's rule. Each probe has 15 of its 100 pixels flipped.
# Look for the four letters, clean again. `explain` shows each flip, and an energy that never rises.
#
#   nngraph train hopfield.yaml
#   nngraph run hopfield.trained.yaml probes.csv
#   nngraph explain hopfield.trained.yaml probes.csv
#   nngraph plot recall hopfield.trained.yaml probes.csv -o hopfield.png
name: hopfield
description: A Hopfield memory recalls letters from noise
outputs: [memory]
nodes:
  memory: {shape: [10, 10], activation: sign}
edges:
  - {from: memory, to: memory, connect: others}
dynamics: {update: serial}
train:
  - {rule: hebb, data: letters.csv}
