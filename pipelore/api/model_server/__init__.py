"""The server of one saved model, `pipelore serve --model`. It needs no graph.

- `app`: its routes.
- `schema`: the type of a row, made from the model's columns, and those of the answers.
- `predicting`: turns checked rows into answers.
- `batching`: predicts together the single rows that are waiting.
"""
