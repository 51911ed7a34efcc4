from tests.cli.conftest import pipelore

__all__ = ["pipelore"]
