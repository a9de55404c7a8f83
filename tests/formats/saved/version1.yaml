nngraph: 1
name: fixture
inputs: [x]
outputs: [y]
nodes:
  x:
    size: 2
    scale: standard
    scaling:
      center: [1.0, 2.0]
      spread: [3.0, 4.0]
  cells:
    tiles:
      tilings: 2
      resolution: 1
      range: [[0.0, 1.0]]
  ring:
    size: 3
    wrap: true
    bias: [0.1, 0.2, 0.3]
    activation: tanh
    leak: [1.0, 0.5, 0.25]
  y:
    labels: [no, yes]
    state: 1.0
    activation:
      table: [
        [0.0, 0.0],
        [1.0, 2.0]]
edges:
- {from: x.0, to: cells, delay: 0}
- id: in
  from: x
  to: ring
  delay: 0
  bounds: [0.0, null]
  weight: [
    [1.0, 2.0, 3.0],
    [4.0, 5.0, 1.0e-07]]
- from: ring
  to: ring
  delay: 1
  symmetric: true
  connect: others
  weight: [
    [0.0, 1.0, 2.0],
    [1.0, 0.0, 3.0],
    [2.0, 3.0, 0.0]]
- from: ring
  to: y
  delay: 0
  trainable: false
  connect: {kernel: [2]}
  weight: [-1.0, 1.0]
- from: cells
  to: y.yes
  delay: 2
  connect:
    pairs: [[3, 0], [1, 0]]
  weight: [7.0, 8.0]
dynamics:
  max_ticks: 50
train:
- {rule: backprop, data: gone.csv, edges: [in], rate: {start: 0.1, end: 0.01}, rows: ticks}
trained:
  rows: ticks
  classes: [no, yes]
  inputs: [a, b]
