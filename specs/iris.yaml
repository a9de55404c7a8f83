# Three species of iris from four measurements, with 30% of the flowers held out. The data are Anderson's,
# published by Fisher (1936), as scikit-learn ships them; iris.csv gives the credit in full.
# Look for a test accuracy of 90% or more. Setosa stands apart, and the other two overlap.
#
#   nngraph train iris.yaml
#   nngraph run iris.trained.yaml -x 5.1,3.5,1.4,0.2 -x 7.2,3.2,6.0,2.2
#   nngraph plot regions iris.trained.yaml --inputs petal_length,petal_width -o iris.png
name: iris
description: Backpropagation classifies Fisher's irises
inputs: [flower]
outputs: [species]
nodes:
  flower: {labels: [sepal_length, sepal_width, petal_length, petal_width], scale: standard}
  hidden: {size: 5, activation: tanh}
  species: {size: 3, activation: softmax}
edges:
  - {from: flower, to: hidden}
  - {from: hidden, to: species}
train:
  - {rule: backprop, loss: cross_entropy, rate: 0.02, epochs: 50, data: {file: iris.csv, test: 0.3}}
