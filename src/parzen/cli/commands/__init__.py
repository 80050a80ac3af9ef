"""One module a subcommand, named after it and defining `command`: a function, or a Typer app.

`parzen --help` imports them all, so they import the library inside their functions.
"""
