"""Read notebooks and scripts. Nothing of theirs is executed or imported: their syntax is followed.

source       `code_source`, the entry point, turns what the files hold into items to ingest
files        finds the files, within limits
cells        a file's code, without its outputs
syntax       parses a cell, whatever magics and broken lines it has
reader       reads a file and those that it imports, by `statements`, `expressions` and `calls`
values       what a variable may hold: a literal, a table, a column, an estimator, or an unknown
state        the place, the budget and the branches of one reading, and what it has found
literals     operations on numbers, strings, lists and dicts
tables       pandas' operations on tables; `columns` has those on a column
estimators   building and changing estimators; `training` has their use, and `searches` their grids
outlines     writes a model as an outline, which `pipelines` has translated
recipes      matches a derived column with a recipe; `text_recipes` has those for strings
subject      relates the names in the code to a table
tasks        the task that the code and a table define together
screening    measures the derived columns
work         one file's pipelines and features
contents     what is reported of each file
"""
