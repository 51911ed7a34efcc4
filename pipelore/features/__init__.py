"""Derived features: recipes that make new columns, and a screening that keeps those that help.

feature, recipes/, registry   a feature as data, the recipes, and their names and expressions
expressions, transformer      computing features, and the pipeline step that does
profiles, concepts, roles     what each column is, and what recipes may do with it
candidates                    the features that a table offers
base_model, residuals         a quick model's residuals, and one column's effect on them
screening                     measures candidates and chooses among them; start here
results, sets                 what a screening stores in the graph, and in a run's record
written                       the features of a team's own code, which a screening starts from
"""
