"""The knowledge graph: tasks, pipelines, outcomes and runs, and where they are stored.

records, run_details  what the graph holds
pipeline_records      makes the records of a pipeline
kinds                 each kind of record's id and JSON form
store                 the interface of a store
stores/               the SQLite and Neo4j back ends
location              `open_store`, the entry point, opens the store for a path or URI
snapshot              exports and imports a graph as a file
outbox                keeps writes on disk while the graph is unavailable
starter/              the knowledge that ships with Pipelore
matching/             recognises a data set that the graph already has
views/                outcomes and runs as tables and documents
gc_pause              speeds up bulk reads and writes
"""
