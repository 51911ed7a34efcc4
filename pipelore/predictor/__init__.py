"""A trained model, and all that predicting needs. It depends on neither the search nor the graph.

- `model`: the `Model`, a weighted blend of fitted pipelines.
- `compiled`: runs those on arrays, each shared step once. `quick_rows` uses it for a single row.
- `model_set`: a model for each of several targets, used together.
- `own_estimators`: a user's estimator as a member of it. `given_layout` gives that its rows.
- `postprocess`: temperature scaling, the decision threshold and clipping.
- `routing`: sends new entities and later rows to their own blend.
- `training_summary`: what it keeps of its training rows, for `conformal` intervals and `reasons`.
- `roles`: the target and the other columns that scoring reads.
- `new_rows`: reads a table a chunk at a time. `python_rows` makes one of dicts or an array.
- `outputs`: the columns that a prediction gives. `predictions` makes them for a file.
- `input_checks`: reports how new rows differ from training, with `cell_notices` and `case_notices`.
- `storage`: saves model folders, with `locking`. `loading` reads them.
"""
