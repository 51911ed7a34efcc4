"""The HTTP API, its background jobs and the browser's static files."""
