"""Compositions: a user's own tree of library estimators, stored as data and built as written.

tree        the frozen data
classes     what a tree's classes say of it: whether it can run, its models, its cost and its name
routes      which columns reach which estimators
matching    finds a composition's columns in a table
needs       what a route does with labels and with missing cells
estimators  makes a tree's estimator
building    makes the pipeline for a table, and adds what the estimator lacks there
"""
