# A self-organising map starts as a knot in the middle of the unit square. A short phase with a wide
# neighbourhood puts it in order, and a long one with a narrow neighbourhood spreads it out.
# Look for a net with no folds, and a mean distance to the best match below 0.05.
#
#   nngraph train kohonen.yaml
#   nngraph plot mesh kohonen.trained.yaml -o kohonen.png
name: kohonen
description: A Kohonen map, ordered and then refined
inputs: [x]
outputs: [map]
nodes:
  x: {size: 2}
  map: {shape: [10, 10], combine: distance, activation: winner}
edges:
  - {from: x, to: map, weight: {uniform: [0.45, 0.55]}}
train:
  - rule: kohonen  # ordering
    data: {file: surface.csv, inputs: [a, b]}
    rate: {start: 0.5, end: 0.05}
    radius: {start: 5, end: 1.5}
    epochs: 2
  - rule: kohonen  # convergence
    rate: {start: 0.05, end: 0.01}
    radius: {start: 1.5, end: 0.6}
    epochs: 20
