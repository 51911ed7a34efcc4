"""Evaluate the recommender offline, by replaying stored outcomes.

held_out   cross-validation over families of tasks
policies   the recommender and the baselines, as ways to order pipelines
measures   regret after so many picks or seconds, with bootstrap intervals
scorecard  the reported figures
curves     the plot of regret
"""
