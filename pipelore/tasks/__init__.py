"""Define a prediction task on a table: its target, its metric and its folds.

- `task`: `read_task` and `define_task`, the entry points. `target` reads the target as a `truth`.
- `metrics`: the table of metrics, built from `row_losses` and `thresholds`. Add a new one there.
- `protocol`: the stored description of a validation scheme. `splits` turns it into rows.
- `sizing`: chooses the folds and the sample that fit a budget, with `sampling`.
- `copies`: finds duplicate rows, which folds keep together.
- `validation_table`: validates on a table that the user gives.
- `cases`, `case_tasks`: new entities and later rows, which need folds and scores of their own.
"""
