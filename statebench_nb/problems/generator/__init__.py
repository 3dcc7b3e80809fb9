"""StateBench's problems, made again from its seeds."""
