"""Turn related tables into columns of the main table. No label is read.

- `join`: `join_related`, the entry point. `sources` names and reads the tables.
- `links`, `cutoffs`: find how the tables are tied together, and which rows are the future.
- `paths`: follows the links to lookups and to groups of child rows.
- `time_order`: finds the cutoff that the folds must follow.
- `candidates`: the columns worth computing along those paths, in order, within a budget.
- `plan`: those decisions as data, which a model stores.
- `values`: computes a plan's columns for any rows, with `keys` and `aggregates`.
"""
