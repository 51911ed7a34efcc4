"""Meta-learning: predict from past tasks which pipelines will do well on a new one.

profiles/    describe a task by meta-features
data/        the graph's outcomes as losses and regrets, by task and pipeline
gnn/         the graph neural network: its inputs, training and inference
recommend/   rank pipelines for a task, predict their run times and compose new ones
features/    rank derived features for a task, by a second network over past screenings
evaluation/  compare the recommender with baselines on held-out families
graph/       open a graph, forget tasks, and keep its derived edges up to date
learning     train a version of each network, and promote it if it is no worse
versions     list the model versions, and choose those in use
"""
