"""The command line: one thin file a command, over the library's plain functions."""
