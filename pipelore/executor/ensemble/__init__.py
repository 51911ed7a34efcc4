"""Turn a run's trials into a model.

- `entries`: the trials of one pipeline. `leaderboard` ranks them and picks the candidates.
- `blend`: weights the candidates by ensemble selection, and fits the post-processing.
- `pooled_f1`: the one threshold of several binary targets, and their micro F1.
- `assembly`: builds the `Model` from the chosen fitted pipelines.
"""
