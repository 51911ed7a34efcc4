"""Estimate how well a run's model will do on new rows.

- `validator`: the reported score, and tests against a constant guess and the runner-up.
- `jackknife`: the standard error of a loss.
- `intervals`: the score's 95% interval.
- `operating_points`: the threshold of a binary model, and what it will flag.
- `importance`: permutation importance of the columns.
"""
