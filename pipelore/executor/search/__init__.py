"""Decide which pipelines to try, and for how long.

- `loop` runs one search and is the only writer of its `state`.
- `samplers/` propose each next `candidate`, and `pruners` drop a trial after its first fold.
- `schedulers` divide the `time_budget` between new trials and `refits`, by a `forecast` of each
  trial's time, until one of the `stopping_rules` applies. `prediction_time` says how much of it
  to keep for the test rows.
- `opening` is the first trial, `warm_start` has the task's earlier outcomes, and `diagnosis` says
  what went wrong in a trial.
"""
