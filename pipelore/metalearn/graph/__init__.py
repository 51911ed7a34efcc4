"""Operations on a graph that must keep its derived edges up to date.

opening        opens a graph, with the starter and any pending writes
forgetting     removes a task or an ingested batch
derived_edges  writes the SUITS, HELPS and SIMILAR_TO edges
suits          estimates which algorithms suit which patterns
helps          estimates which recipes help columns of which concepts
"""
