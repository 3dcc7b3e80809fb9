"""Results on disk, so that nothing is computed twice."""
