# Albus's CMAC learns the surface z = sin(2πa) · cos(2πb). Each point lights one cell in each of 8 shifted
# grids, so an update moves only 8 weights, and only nearby points feel it.
# Look for an rms error below 0.06 on the test rows, and a peak and a trough at the two points.
#
#   nngraph train cmac.yaml
#   nngraph run cmac.trained.yaml -x 0.25,0 -x 0.25,0.5
#   nngraph plot function cmac.trained.yaml -o cmac.png
name: cmac
description: A CMAC learns a surface
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2}
  cells: {tiles: {tilings: 8, resolution: 10, range: [[0, 1], [0, 1]]}}
  y: {}
edges:
  - {from: x, to: cells}
  - {from: cells, to: y, weight: 0}
train:
  - {rule: delta, rate: 0.5, epochs: 20, data: {file: surface.csv, test: 0.2}}
