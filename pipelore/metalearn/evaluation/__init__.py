"""Evaluate the recommender offline, by replaying stored outcomes.

held_out   cross-validation over families of tasks
policies   the recommender and the baselines, as ways to order pipelines
measures   regret after so many picks or seconds, with bootstrap intervals
scorecard  the reported figures
version_scores  the regrets that a trained version keeps
curves     the plot of regret
"""
