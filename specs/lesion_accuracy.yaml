# A wide hidden layer shares its work out, so no one neuron matters much.
# Look for the iris classifier to stay above 80% whichever hidden neuron dies, and to decline by degrees
# as connections are removed. It declines more slowly when the weakest go first.
#
#   python lesion_accuracy.py
name: lesion_accuracy
description: Accuracy as neurons and connections are removed
inputs: [flower]
outputs: [species]
nodes:
  flower: {size: 4, scale: standard}
  hidden: {size: 32, activation: tanh}
  species: {size: 3, activation: softmax}
edges:
  - {from: flower, to: hidden}
  - {from: hidden, to: species}
train:
  - {rule: backprop, loss: cross_entropy, rate: 0.02, epochs: 50, data: {file: iris.csv, test: 0.3}}
