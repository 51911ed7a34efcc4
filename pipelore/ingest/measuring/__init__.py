"""Where the table is at hand, score outside pipelines beside the reference, on Pipelore's folds.

measurement  what is to be measured on one task; the entry point
choice       which of another tool's results are worth measuring
measurer     runs them in worker processes, within a budget
comparison   how they compare with the reference, and with the scores claimed for them
"""
