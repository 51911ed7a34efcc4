"""Describe a task by meta-features.

profile       computes a task's whole profile, and its records for the graph
sample        the small encoded sample that is measured
metafeatures  statistics of the table and the target
probes        the losses of quick models (landmarking)
text          the length and script of text columns, and a probe that reads their words
pictures      the size and colour of pictures, and a probe that reads their pixels
patterns      named ranges of a profile's fields, such as "wide" or "imbalanced"
"""
