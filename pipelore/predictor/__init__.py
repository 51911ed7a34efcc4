"""A trained model, and all that predicting needs. It depends on neither the search nor the graph.

- `model`: the `Model`, a weighted blend of fitted pipelines.
- `model_set`: a model for each of several targets, used together.
- `own_estimators`: a user's estimator as a member of it. `given_layout` gives that its rows.
- `postprocess`: temperature scaling, the decision threshold and clipping.
- `routing`: sends new entities and later rows to their own blend.
- `predictions`: predicts a file, a chunk at a time.
- `input_checks`: reports how new rows differ from training, with `cell_notices` and `case_notices`.
- `storage`: saves and loads model folders, with `locking`.
"""
