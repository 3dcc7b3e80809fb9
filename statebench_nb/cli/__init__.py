"""The command line, `statebench-nb`."""
