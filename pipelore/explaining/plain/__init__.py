"""The best single pipeline of a plain table, as a short script of the libraries' own estimators.

Where a run's learners tune themselves, the script has the values that they chose. So it predicts
nearly as the pipeline does. What it cannot express raises `NotPlainError`.

script    fills the template
columns   sorts the columns into lists, and checks that the script would read them as the run did
features  each derived feature as a pandas expression
steps     the steps before the model
models    the model
source    calls and literals as Python, with the imports that they need
parts     the few definitions that a script copies, since no library has them.
          `feature_parts` has those for derived features
"""
