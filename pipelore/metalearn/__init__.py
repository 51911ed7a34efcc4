"""Meta-learning: predict from past tasks which pipelines will do well on a new one.

profiles/    describe a task by meta-features
data/        the graph's outcomes as losses and regrets, by task and pipeline
gnn/         the graph neural network: its inputs, training and inference
recommend/   rank pipelines for a task, predict their run times and compose new ones
evaluation/  compare the recommender with baselines on held-out families
graph/       open a graph, forget tasks, and keep its derived edges up to date
learning     train a model version, and promote it if it is no worse
versions     list the model versions, and choose the one in use
"""
