"""Recommend pipelines for a task.

task_context     `context_for`, the entry point, profiles a task and lists its recommendations
recommender      each pipeline's expected improvement
recommender_data the past tasks as matrices
earlier_versions the team's past tasks with the same target and much the same columns
word_matches     the past tasks whose names have the words of a description
past_tasks       what was measured on the tasks by which it ranks
evidence         cites those behind a recommendation
expected_gain    predicts a pipeline's gain over the default, with a range
default_loss     foresees the default's loss, to give that gain in the metric's terms
specialisation   weighs pipelines for text or pictures against the general ones
knowledge_cache  keeps the recommender's data until the graph changes
candidates       the pipelines that the user's restrictions allow
discoveries      the composed pipelines that are offered beside the catalog
costs            predicts run times
encoding_costs   predicts the time of pretrained encoders
tree_search      composes new pipelines by Monte Carlo tree search
surrogate        values those, from the network, the recorded tasks and the run's own trials
"""
