"""The ``geospiza`` command: a file for each subcommand."""
