"""Run the command line, for `python -m mwedist`."""

from mwedist.cli.main import main

main()
