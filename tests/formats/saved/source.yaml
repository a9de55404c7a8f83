# The network in version1.*, which every later release must still open. Never save those files again.
name: fixture
inputs: [x]
outputs: [y]
nodes:
  x: {size: 2, scale: standard, scaling: {center: [1, 2], spread: [3, 4]}}
  cells: {tiles: {tilings: 2, resolution: 1, range: [[0, 1]]}}
  ring: {size: 3, wrap: true, activation: tanh, leak: [1, 0.5, 0.25], bias: [0.1, 0.2, 0.3]}
  y: {labels: [no, yes], activation: {table: [[0, 0], [1, 2]]}, state: 1}
edges:
  - {from: x.0, to: cells}
  - {from: x, to: ring, weight: [[1, 2, 3], [4, 5, 1e-7]], bounds: [0, null], id: in}
  - {from: ring, to: ring, connect: others, symmetric: true, weight: [[0, 1, 2], [1, 0, 3], [2, 3, 0]]}
  - {from: ring, to: y, connect: {kernel: [2]}, weight: [-1, 1], trainable: false}
  - {from: cells, to: y.yes, connect: {pairs: [[3, 0], [1, 0]]}, weight: [7, 8], delay: 2}
dynamics: {max_ticks: 50}
train:
  - {rule: backprop, data: gone.csv, rows: ticks, edges: [in], rate: {start: 0.1, end: 0.01}}
trained: {rows: ticks, classes: [no, yes], inputs: [a, b]}
