"""Which weights a model argument stands for."""
