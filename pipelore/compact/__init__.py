"""Distil a model into one ONNX file, which needs only onnxruntime and NumPy.

A small *student* learns to give the model's predictions, on a table's rows and on many made-up
rows near them.

- `distillation`: the steps, and the check of the file against the model.
- `made_up_rows`: new rows between the real ones.
- `student`: a neural network, and a booster for what that misses.
- `inputs`: the file's inputs, and the nodes that turn them into the student's matrix.
- `network_nodes`: the student, and the choice of a label, as nodes.
- `builder`: collects the nodes of an ONNX graph.
- `documents`: the result, as it goes into JSON.
"""
