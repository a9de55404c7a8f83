# Split a graph in two so that as many edges as possible cross. Each edge is a weight of −1, so the least energy
# is the largest cut. mesh.csv is a torus of triangles, and at most 2 edges in 3 can cross: 288 of its 432.
# Look for slow cooling to reach 288, and for a run at temperature 0 to stick below it.
#
#   python maxcut.py mesh.csv
name: maxcut
description: Max-cut by simulated annealing
outputs: [side]
nodes:
  side:
    labels: {file: mesh.csv}
    activation: sign
    state: {uniform: [-1, 1]}
    temperature: {start: 3.5, end: 0.2, decay: linear}
edges:
  - {from: side, to: side, connect: {file: mesh.csv}, symmetric: true, scale: -1}
dynamics: {update: serial}
