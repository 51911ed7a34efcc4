"""The graph's records in the forms that users see.

outcome_table  all outcomes as a data frame
run_document   a run as JSON
run_facts      a run as name-value pairs, and the differences between two runs
"""
