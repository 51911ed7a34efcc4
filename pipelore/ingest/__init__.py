"""Bring past work into the graph.

source          the interface that every source implements
sources/        a module or folder for each source
intake          `ingest`, the entry point, writes any source into the graph
writer          buffers its records, and counts what is new
report          what it tells the user
table_options   the options that attach results to their table
measuring/      scores outside pipelines on that table, beside the reference
solver          runs the catalog on tasks that come without results
translate/      converts other tools' estimators, metrics and meta-features
code/           reads notebooks and scripts
result_tables/  reads long and wide tables of scores
"""
