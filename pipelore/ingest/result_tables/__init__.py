"""Read a table of scores, in this order.

cells       its columns as labels and numbers
table       the role of each column, and the rows to use
layouts     a long or a wide table as rows of one score each
task_facts  each task's name, problem and meta-features
results     those rows as results by task and pipeline
"""
