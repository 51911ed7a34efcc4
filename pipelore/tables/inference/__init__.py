"""Infer what kind each column is, and how its cells are written.

- `kinds`: `decide_columns`, the entry point. `decision` holds its result and notices.
- `quantities`: whether a column holds numbers or dates. `notation` settles ambiguous ones.
- `numbers`, `dates`, `zones`: parse them. `scales` decides what `7%` and `12K` mean.
- `sentinels`: numbers such as -999 that mean "missing".
- `labels`: categorical columns. `variants` and `casing` merge spellings of one label.
- `pictures`: whether a column names picture files.
- `roles`: tells identifiers and free text from features.
- `spelling`: cells as text, and the words for missing, true and false.
"""
