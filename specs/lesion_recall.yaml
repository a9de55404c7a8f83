# A memory is spread over all its weights, so it fails gracefully. The script stores the letters, takes out
# connections at random or silences neurons, and counts the rows of probes.csv still recalled exactly.
# Look for nine probes in ten to be recalled even with half the connections or half the neurons gone.
#
#   python lesion_recall.py
name: lesion_recall
description: Recall as connections and neurons are removed
outputs: [memory]
nodes:
  memory: {shape: [10, 10], activation: sign}
edges:
  - {from: memory, to: memory, connect: others, symmetric: true}
dynamics: {update: serial}
train:
  - {rule: hebb, data: letters.csv}
