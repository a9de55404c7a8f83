# A reservoir wired as Watts and Strogatz's small world: a ring of neighbours, with a few shortcuts across it.
# The input enters at one arc of the ring. Look for a forecast of Mackey-Glass 10 ticks ahead with a test
# rms error below 0.05, where repeating the present value errs by 0.27. Then try other wiring in `connect`.
#
#   nngraph train small_world.yaml
#   nngraph draw small_world.trained.yaml -o small_world.png
name: small_world
description: A small-world reservoir forecasts a series
inputs: [now]
outputs: [later]
nodes:
  now: {}
  pool: {size: 100, activation: tanh, spectral_radius: 0.95, bias: {uniform: [-0.5, 0.5]}}
  later: {}
edges:
  - {from: now, to: pool.0:20, weight: {uniform: [-2, 2]}}
  - {from: pool, to: pool, connect: {small_world: {k: 6, p: 0.1}}}
  - {from: pool, to: later}
train:
  - {rule: ridge, rows: ticks, warmup: 100, data: {file: mackey_glass.csv, ahead: 10, test: 0.3}}
