# Is the short bar in this noisy picture lying or standing? Three 3 × 3 kernels slide over it, and each
# feature map is averaged, so the bar's place does not matter.
# Look for a test accuracy of 95% or more, although 432 connections share only 27 weights.
#
#   nngraph train convolution.yaml
#   nngraph draw convolution.trained.yaml --no-numbers -o convolution.png
name: convolution
description: A small convolution with shared weights
inputs: [picture]
outputs: [bar]
nodes:
  picture: {shape: [6, 6]}
  maps: {shape: [3, 4, 4], activation: abs, trainable: false}
  means: {size: 3}
  bar: {size: 2, activation: softmax}
edges:
  - {from: picture, to: maps, connect: {kernel: [3, 3]}}
  - {from: maps.0:16, to: means.0, weight: 0.0625, trainable: false}
  - {from: maps.16:32, to: means.1, weight: 0.0625, trainable: false}
  - {from: maps.32:48, to: means.2, weight: 0.0625, trainable: false}
  - {from: means, to: bar}
train:
  - {rule: backprop, loss: cross_entropy, rate: 0.1, epochs: 100, data: {file: bars.csv, test: 0.3}}
