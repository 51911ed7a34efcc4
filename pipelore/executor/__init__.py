"""Carry out a run: from a task and its options to a model, a score and outcomes in the graph.

- `options`, `config`: what the user asks for, and the search's tuned constants. `keywords` checks
  the options that come from Python, and `own_estimators` stands for the estimators among them.
- `described`: turns a description's constraints into options.
- `plan`, `follow_up_plans`: the folds and the budget of the main search, and of later ones.
- `run`: `execute`, the entry point, has the steps of a run in order. `stopping` ends one early.
- `examining` checks and profiles the task, `result` holds what the run found for one target, and
  `remembering` writes that to the graph.
- `targets/` carries out a run with any number of targets, and `run_set` holds its results.
- `rerun`: rebuilds a recorded model.
- `search/` decides what to try, `trials/` tries it on `workers/`, `ensemble/` blends the results,
  `validation/` scores the blend, and `results/` writes the run's record.
- `model`: only a name that older pickles need. The model itself is in `predictor`.
"""
