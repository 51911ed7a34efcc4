"""Samplers propose the pipelines to try next. `base` has their interface, and `order` lists them.

`recommended`, `corrections` and `trend` fill a pool of candidates, from which `best_value` and
`exploration` choose. The others propose a pipeline of their own when its turn has come.
`contenders` and `encoders` narrow that pool on a table with text or pictures.
"""
