"""A run with any number of targets. Each target is an ordinary task, with an ordinary record.

- `steps`: `plan_set` and `execute_set`, the entry points. With one target they are a plain run.
- `several`: shares the budget among several targets.
- `target`: one target's trials before its own search, which are made for all targets at once.
- `winners`: what a searched target hands on to the others.
- `quick_profile`: a short profile, where there is no time for each target's full one.
- `one_threshold`: the threshold that labels share under micro F1.
"""
