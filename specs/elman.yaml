# Elman's network copies its hidden layer into a context, and reads that back one tick later. It learns to
# say whether the bit in a stream has just changed, which no network without memory can.
# Look for an accuracy of 100% on the streams that are held out. The first tick has no answer.
#
#   nngraph train elman.yaml
#   nngraph run elman.trained.yaml -x 0 -x 1 -x 1 -x 0 -x 0
#   nngraph draw elman.trained.yaml -o elman.png
name: elman
description: An Elman network, trained through time
inputs: [bit]
outputs: [changed]
nodes:
  bit: {}
  hidden: {size: 6, activation: tanh}
  context: {size: 6}
  changed: {activation: sigmoid}
edges:
  - {from: [bit, context], to: hidden}
  - {from: hidden, to: context, connect: one_to_one, weight: 1, delay: 1, trainable: false}
  - {from: hidden, to: changed}
train:
  - rule: backprop
    data: {file: bits.csv, sequence: stream, test: 0.3}
    loss: cross_entropy
    rate: 0.05
    epochs: 100
