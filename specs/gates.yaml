# McCulloch and Pitts's neuron fires when its weighted inputs reach its threshold. Nothing here is learnt.
# Look for the truth tables of AND, OR and NOT a. XOR needs a second layer: it is OR, inhibited by AND.
#
#   nngraph run gates.yaml -x 0,0 -x 0,1 -x 1,0 -x 1,1
#   nngraph explain gates.yaml -x 1,1
#   nngraph draw gates.yaml -o gates.png
name: gates
description: McCulloch-Pitts logic gates
inputs: [a, b]
outputs: [and, or, not, xor]
nodes:
  a: {}
  b: {}
  and: {activation: step, threshold: 2}
  or: {activation: step, threshold: 1}
  not: {activation: step, threshold: 0}
  xor: {activation: step, threshold: 1}
edges:
  - {from: [a, b], to: [and, or], weight: 1}
  - {from: a, to: not, weight: -1}
  - {from: or, to: xor, weight: 1}
  - {from: and, to: xor, weight: -1}
