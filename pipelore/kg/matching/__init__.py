"""Recognise a data set that the graph already has.

aliases     keys made from a data set's names and shape
families    groups the tables that share an alias
former_ids  finds a table under the id that the first release gave it
"""
