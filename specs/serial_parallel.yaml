# Two pairs of neurons, and in each pair both want to agree. One pair updates at once, from last tick's values.
# The other takes turns. Look for the parallel pair to swap for ever, and the serial pair to agree in one tick.
#
#   nngraph run serial_parallel.yaml --rows ticks --ticks 4
#   nngraph explain serial_parallel.yaml --steps 2
#   nngraph plot traces serial_parallel.yaml --ticks 6 -o serial_parallel.png
name: serial_parallel
description: Serial update settles where parallel update cycles
outputs: [parallel, serial]
nodes:
  parallel: {size: 2, activation: sign, state: [1, -1]}
  serial: {size: 2, activation: sign, state: [1, -1]}
edges:
  - {from: parallel, to: parallel, connect: others, weight: 1, delay: 1}
  - {from: serial, to: serial, connect: others, weight: 1}
dynamics: {update: serial}
