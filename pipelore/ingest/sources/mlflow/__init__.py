"""Ingest an MLflow tracking store.

runs      the source: turns each experiment's runs into results
searches  reads autologged hyperparameter searches
store     read-only access to a database, a folder or a server
"""
