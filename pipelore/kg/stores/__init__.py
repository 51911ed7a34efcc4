"""The back ends of the graph.

transaction                 the operations that a database must provide
transactional, changes      `Store`, implemented once on those operations
shared_outcomes             what must stay when a batch is forgotten
sqlite, sqlite_transaction  the default store, in one file
neo4j, neo4j_transaction    the store on a Neo4j server
neo4j_properties            the properties that Cypher queries see
neo4j_features              the columns and features that they see
cypher                      patterns that find Pipelore's own nodes
blank                       an empty stand-in for a graph that cannot be opened
"""
