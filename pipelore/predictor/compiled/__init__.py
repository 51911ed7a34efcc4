"""Predict with NumPy alone, and do once what several fitted pipelines have in common.

A pipeline hands frames from step to step, which costs milliseconds however few the rows are. Here
the same fitted steps work on matrices. Pipelines for text or pictures, and users' own, stay as
they are.

- `arrays`: parsed rows without a frame. `plain_cells` makes them straight from Python's values.
- `steps`: each fitted step as a function of a matrix.
- `transformers`: scikit-learn's commonest transformers, without their checks of the input.
- `graph`: all the steps of a model's pipelines, each distinct one once.
"""
