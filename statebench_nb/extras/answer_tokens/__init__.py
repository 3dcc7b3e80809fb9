"""Where in the right answer the likelihood is lost."""
