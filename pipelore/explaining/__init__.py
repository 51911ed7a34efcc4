"""The papers of a model folder: the report, the code of one pipeline and the run's record."""
