"""The files that explain a model: its HTML report, one pipeline as code, and the run's record.

artifacts       `artifacts_of`, the entry point, makes all three
report, charts  the report, and the coordinates of its charts
forecasts       each pipeline's expected and measured gain, for the report
wording         gains and past tasks in words, also for the command line
targets         the scores and findings of several targets together, also for the command line
words           the words that count most, for the report
pictures        the pictures that are most wrong, for the report
code            the best single pipeline as a Python file that does not need Pipelore
plain           that file for a plain table, as a short script of library calls
code_of_targets that file for several targets
literals        writes an estimator as the Python that constructs it
bundle          copies the definitions that this file needs from the package's source
requirements    the libraries that it needs
templates       loads the Jinja templates
"""
