"""The command line: one thin file a command, with lazy imports."""
