"""What the Makefile and the command line run."""
