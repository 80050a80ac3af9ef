"""The command line: parse, call the library, print."""

from parzen.cli.app import main

__all__ = ["main"]
