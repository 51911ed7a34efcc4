"""The `pipelore` command. Each command imports its work when it runs, so that help is instant.

main         the entry point, and exit statuses for errors
modelling    recommend, profile, run, predict
solving      solve
experiments  runs, rerun
ingest       ingest and its sources
graph        stats, export, forget
operators    operators
learning     learn, evaluate
serving      serve
options      options that commands share
outputs      refuses an output that would overwrite an input
saved_runs   finds a run's record, with one target or several
listener     progress of a run
reading      how solve read a folder, and its progress
finished     the output and exit status of a finished run
text         results as lines to read
recommended  those of recommended pipelines
targets      those of several targets
layout       fits lines to the terminal
terminal     writes to standard output and error
"""
