# Kosko's bidirectional memory: two layers and one weight matrix, used both ways. It stores three pairs.
# Look for either half of a pair to bring back the other. The half that is not given starts at 0.
#
#   nngraph train bam.yaml
#   nngraph run bam.trained.yaml --state a=1,1,1,1,-1,-1,-1,-1
#   nngraph run bam.trained.yaml --state b=1,-1,1,-1
#   nngraph plot weights bam.trained.yaml --from a --to b -o bam.png
name: bam
description: A bidirectional associative memory
outputs: [a, b]
nodes:
  a: {size: 8, activation: sign, tie: hold}
  b: {size: 4, activation: sign, tie: hold}
edges:
  - {from: a, to: b, symmetric: true}
dynamics: {update: serial}
train:
  - rule: hebb
    data:  # a, then b
      - [1,  1,  1,  1, -1, -1, -1, -1,    1,  1, -1, -1]
      - [1,  1, -1, -1,  1,  1, -1, -1,    1, -1,  1, -1]
      - [1, -1,  1, -1,  1, -1,  1, -1,    1, -1, -1,  1]
