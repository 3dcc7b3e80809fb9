"""Inference servers, as models."""
