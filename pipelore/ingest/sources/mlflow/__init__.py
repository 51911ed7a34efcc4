"""Ingest an MLflow tracking store.

runs        the source: its options, and each experiment's table
experiment  turns an experiment's runs into results; also for `sources.exports`
scores      which logged metric is the score
pipelines   which pipeline a run stands for
searches    reads autologged hyperparameter searches
store       read-only access to a database, a folder or a server
"""
