"""Measurements of the product. Run each from the repository root with `python -m`."""
