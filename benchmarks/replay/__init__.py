"""Replay whole runs in milliseconds, from the overlap of pipelines' errors on real tasks.

recording   one task's errors and seconds, and their file
candidates  the pipelines that are recorded
collect     the command that records them
blending    ensemble selection on Gram matrices
runs        a replayed run, under any policy
policies    the network's choices, a fixed order's, and those of an oracle
portfolio   a fixed order of pipelines that complement each other
surrogate   the command that fits the prior by which the tree search values pipelines
report      the command that compares policies on held-out families
agreement   the command that compares replayed runs with real ones
"""
