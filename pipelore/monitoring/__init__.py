"""Score a saved model on new labelled rows, and remember how it did.

- `labelled_rows`: reads the rows, with their targets and the model's predictions.
- `scoring`: the score, and how it stands beside the model's claim.
- `drift`: which columns have moved, and whether the model relies on them.
- `recording`: writes the score and each member's outcome to the graph.
- `documents`: the result, as it goes into JSON.
"""
