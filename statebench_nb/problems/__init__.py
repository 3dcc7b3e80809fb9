"""Where rows come from: the regenerated benchmark, or the published dataset."""
