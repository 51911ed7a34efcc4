"""The graph's records in the forms that users see.

outcome_table  all outcomes as a data frame
run_document   a run as JSON
run_features   the derived features of a run's model, by name
run_facts      a run as name-value pairs, and the differences between two runs
"""
