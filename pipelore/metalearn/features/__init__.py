"""The feature memory: ranks a task's candidate features by what past screenings found.

memory            the past screenings as arrays, and the part that bears on one table
graph             the network's inputs for one task's candidates
network, export   the graph neural network, and its ONNX file
ranker            runs it, with no need of torch
recommender       ranks and recommends features for a task, with evidence
examples          screenings as training examples
training          fits the network; `learning` stores a version and decides whether to use it
"""
