# A Neo4j server for Pipelore, reachable from this machine only. See docs/how-to/share-a-graph.md.
# The project's tests do not run this file: they start Neo4j with scripts/with_neo4j.py.
services:
  neo4j:
    image: neo4j:5.26
    restart: unless-stopped
    ports:
      - "127.0.0.1:7687:7687" # Bolt, for Pipelore
      - "127.0.0.1:7474:7474" # Neo4j Browser, for people
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD to at least 8 characters}"
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_dbms_usage__report_enabled: "false"
    volumes:
      - graph:/data

volumes:
  graph:
