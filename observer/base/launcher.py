"""The command line that starts this installation again, from anywhere."""

import sys


def python_module(module: str = "observer") -> list[str]:
    """`-E -P` keep PYTHONPATH and the current folder out: `observer` and `triggers` are common names."""
    return [sys.executable, "-E", "-P", "-m", module]
