"""Read what a task's description asks for, by rules about wording. No language model is used.

- `reading`: `read_description`, the entry point, and the `Description` that it returns.
- `files`: gets the text out of a Markdown, text or HTML file.
- `sentences`: splits it into sentences, each with the topic of its section.
- `metric`: chooses the metric among the `mentions` of `metric_names`. `variants` tells whether it
  is ours.
- `targets`: matches what is to be predicted with the table's columns.
- `constraints`: the budget, the latency and explainability.
- `words`: the words by which texts and names are compared.
"""
