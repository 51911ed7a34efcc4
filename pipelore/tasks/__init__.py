"""Define a prediction task on a table: its target, its metric and its folds.

- `definition`: `read_task` and `define_task`, the entry points, which give a `task`.
- `target`: reads the target as a `truth`.
- `task_set`: `read_tasks` gives a task for each of several targets, with `shared_folds`.
  `constant_targets` has the guess for a target that cannot be learned.
- `described`: fills in the targets and the metric from a description.
- `metric_spellings`: finds the metric that a user names.
- `metrics`: the table of metrics, built from `formulas`, `row_losses`, `thresholds` and
  `adjustments`. Add a new one there. `judged_target` refuses a target that it cannot score.
- `criterion`: chooses a threshold by a cost, a recall or a precision. `operating_point` says what
  to expect at a threshold, and `importance` how much a model relies on a column.
- `scorable`: what scoring needs of a task.
- `class_order`: finds which of a target's classes is above which, for kappa.
- `protocol`: the stored description of a validation scheme. `splits` turns it into rows.
- `sizing`: chooses the folds and the sample that fit a budget, with `sampling`.
- `copies`: finds duplicate rows, which folds keep together.
- `leaking_ids`: finds identifiers that give the target away.
- `validation_table`, `given_folds`: validate on a table, or on folds, that the user gives.
- `rows_to_predict`: reads the rows of `--test`. `arrangement` changes a task to imitate them.
- `scorer_metric`: makes a metric from a user's `scorer`, by which `scorer_tuning` then chooses.
- `fit_inputs`: reads the arguments of an estimator's `fit`.
- `given_rows`: the `X` and `y` that a user's scorer, splitter and estimators are called with.
- `cases`, `case_tasks`: new entities and later rows, which need folds and scores of their own.
"""
