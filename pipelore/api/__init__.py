"""The HTTP API, its background jobs, and the browser app in `static/`.

server, app, settings   listen on a port, assemble the FastAPI app, and configure it
routes/                 the endpoints, which share `services`
guard                   checks each request's host, origin, key and size
forms, solution_fields  request fields
sources                 uploads as a source to ingest
errors, paging, downloads, snippets   the shapes of responses
job_queue, job_process, job_files     queue jobs, run each in a process, and keep them on disk
graph_index, nodes      the graph in memory, for browsing
logs                    JSON logs that hold nothing a user sent
"""
