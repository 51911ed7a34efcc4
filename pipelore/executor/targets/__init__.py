"""A run with any number of targets. Each target is an ordinary task, with an ordinary record.

- `steps`: `plan_set` and `execute_set`, the entry points. With one target they are a plain run.
- `several`: carries out a run with more than one, whose budget `scheduler` shares among them.
- `target`: one target's trials before its own search, which are made for all targets at once.
- `winners`: what a searched target hands on to the others, and `rounds` fits those there.
- `quick_profile`: a short profile, where there is no time for each target's full one.
- `one_threshold`: the threshold that labels share under micro F1.
- `merging`: says once what the targets' findings and notices have in common.
- `record`: the record of the whole run, from which `rerun` makes its model again.
"""
