"""The sources of past work. A new one is a function that returns a `source.Source`.

manifest        a list of tables to solve
runs            a table of results
exports         the tables that MLflow, Optuna and searches write, for `runs`
aslib           a scenario of the Algorithm Selection Library
mlflow/         an MLflow tracking store
openml/         OpenML's tasks and evaluations
optuna_store    an Optuna store in a SQLite file, for `runs`
python_objects  an estimator, a fitted search or an Optuna study
snapshots       another graph's export
"""
