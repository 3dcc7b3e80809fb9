"""StateBench: the dataset, its generator, formats, labels, baselines and ways of asking."""
