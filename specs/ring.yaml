# A Kohonen map in the shape of a ring is pulled toward ten cities like an elastic band.
# Look for the order of the cities along the ring: it is a tour within 5% of the shortest.
#
#   python ring.py
name: ring
description: A Kohonen ring finds a tour
inputs: [place]
outputs: [ring]
nodes:
  place: {size: 2}
  ring: {shape: [40], wrap: true, combine: distance, activation: winner}
edges:
  - {from: place, to: ring, weight: {uniform: [0.45, 0.55]}}
train:
  - {rule: kohonen, data: cities.csv, rate: {start: 0.5, end: 0.2}, radius: {start: 10, end: 0.3}, epochs: 500}
