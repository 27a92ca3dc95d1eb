"""Exports from PyTorch. Only `plan` works without the `export` extra."""
