"""The HTTP API, its background jobs, and the browser app in `static/`.

server, app, settings   listen on a port, assemble the FastAPI app, and configure it
routes/                 the endpoints, which share `services`
guard                   checks each request's host, origin, key and size
forms, solution_fields  request fields
uploads, sources        a request's files, and those as a source to ingest
wording                 advice in terms of fields, or of the browser's controls
examples                what the docs' page fills its forms with
errors, paging, downloads, snippets   the shapes of responses
job_queue, job_process, job_files     queue jobs, run each in a process, and keep them on disk
graph_index, feature_index, nodes, search   the graph in memory, for browsing
logs                    JSON logs that hold nothing a user sent
"""
