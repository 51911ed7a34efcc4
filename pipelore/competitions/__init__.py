"""Work out a task from a competition's folder, and write its submission. Nothing is fitted here.

- `reading`: `read_competition`, the entry point. `competition` has its options and its result.
- `contents`, `archives`: list the folder's files by their likely roles, and unpack its zips.
- `cells`: a table's unparsed cells, and the keys by which two tables are matched.
- `sample`, `ids`: the sample submission, and which test row each of its rows asks for.
- `pool`: the tables without a role. `asked_rows` takes the sample and the test table from it, by
  their names or `by_columns`, and `main_tables` the training table.
- `training_rows`, `parts`, `thinning`: join its labels, add more rows, or keep fewer.
- `targets`, `tags`, `problems`: what is predicted, and whether it is classes or numbers.
- `forms`, `labels`: whether labels or probabilities are submitted, and of which class.
- `inputs`: gives both the same inputs, also from `pictures`, `other_tables` and `linking`.
- `refusals`: the kinds of task that cannot be solved.
- `submission`: turns predictions into a file like the sample, and checks it.
"""
