"""The graph neural network. Only `network`, `training` and `export` need torch.

neighbourhood  the input graph of tasks, patterns and outcomes
traits         the input graph of pipelines, operators and settings
network        the layers, in PyTorch Geometric
episodes       training examples drawn from past tasks
training       the training loop
export         writes the architecture as ONNX
inference      runs a model version through ONNX Runtime
"""
