"""Evaluate one pipeline on a task's folds.

`trial` has the request and the result, `runner` sends the folds to the workers, and `recorder`
writes each outcome to the graph. `encoding` fills the cache of a pretrained encoder beforehand.
"""
