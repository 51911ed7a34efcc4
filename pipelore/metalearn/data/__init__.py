"""The graph's outcomes in the forms that the recommender learns from.

task_results        one task's loss and run time for each pipeline
external_results    bounded summaries of what other tools measured
run_conditions      the metric and restrictions under which a run compared pipelines
screening_summary   one screening of derived features, as arrays
results_cache       the results and screenings of all tasks, cached on disk
performance_matrix  tasks by pipelines, with normalised regrets
meta_dataset        tasks with their targets, for training and evaluation
"""
