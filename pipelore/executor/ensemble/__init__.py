"""Turn a run's trials into a model.

- `entries`: the trials of one pipeline. `leaderboard` ranks them and picks the candidates.
- `blend`: weights the candidates by ensemble selection, and fits the temperature and threshold.
- `assembly`: builds the `Model` from the chosen fitted pipelines.
"""
