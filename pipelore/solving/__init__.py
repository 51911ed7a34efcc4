"""From a competition's folder to its submission: a run on what `competitions` has read.

- `steps` is the sequence that the command line, the API and Python share. They hear of its
  progress through a `listener`.
- `documents` has its results as JSON.
- `interim` predicts the test rows with the best blend so far, while the search goes on.
- `output` writes the submission, and first moves an earlier run's files aside.
- `workspace` holds the unpacked files meanwhile.
- `function` is `pipelore.solve`.
"""
