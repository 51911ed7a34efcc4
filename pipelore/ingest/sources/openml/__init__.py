"""Ingest OpenML's tasks and evaluations.

tasks      the source: turns each task's evaluations into results
flows      reads a flow as an outline
client     parses the API's records
transport  HTTP requests, with retries and a cache
"""
