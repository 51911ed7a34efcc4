"""Pieces of Cypher that find Pipelore's own nodes.

Labels such as Task and Run are common, so each node also has the label Pipelore and is unique by
`kind` and `id` under that label alone. No query or constraint touches any other node.
"""


def node(variable: str, kind: str, id_expression: str) -> str:
    """A pattern that finds one of our nodes through the constraint's index."""
    return f"({variable}:Pipelore {{kind: '{kind}', id: {id_expression}}})"


def merge(variable: str, kind: str, id_expression: str) -> str:
    """Find or create a node that is nothing but a name."""
    return (
        f"MERGE {node(variable, kind, id_expression)} "
        f"ON CREATE SET {variable}:{kind}, {variable}.name = {id_expression}"
    )
