"""The command line: each command calls the function that Python users call."""
