"""Look for 5xx answers with Schemathesis, on a server of its own with the starter graph."""

import argparse
import os
import subprocess
import sys
import tempfile

from benchmarks.timing import serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", default="100", help="for each operation")
    examples = parser.parse_args().examples
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PIPELORE_CACHE"] = folder
        with serving(f"{folder}/graph.db", folder) as url:
            command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
            command += ["--checks", "not_a_server_error,response_schema_conformance"]
            command += ["--max-examples", examples, "--seed", "0"]
            # Trainings come last and alone: they fill the queue, and following one takes minutes.
            selections = [
                (f"--{way}-operation-id", "start_training") for way in ("exclude", "include")
            ]
            statuses = [subprocess.call([*command, *each], cwd=folder) for each in selections]
    sys.exit(max(statuses))


if __name__ == "__main__":
    main()
