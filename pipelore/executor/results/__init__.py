"""Describe a finished run.

`run_record` builds the stored record from the `scores` of each case and the `decisions` that were
made. `trial_rows` has the rows of the leaderboard as users see them. `saved_run` reads the record
back from a model folder. For the rows of `--test`, `row_predictions` predicts them and
`arranged_setup` records what they changed.
"""
