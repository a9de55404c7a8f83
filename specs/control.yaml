# A CMAC learns to swing a pendulum along a path. A weak feedback controller does the job badly, and at each
# step `learn` teaches the CMAC the torque that was applied in all, so it takes the work over.
# Look for the tracking error to fall to less than a tenth within 20 swings.
#
#   python control.py
name: control
description: Learning control of a pendulum by a CMAC
inputs: [wanted]
outputs: [torque]
nodes:
  wanted: {labels: [angle, speed]}
  cells: {tiles: {tilings: 16, resolution: 8, range: [[-1.5, 1.5], [-4, 4]]}}
  torque: {}
edges:
  - {from: wanted, to: cells}
  - {from: cells, to: torque, weight: 0}
train:
  - {rule: delta, rate: 0.05}
