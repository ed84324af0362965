"""A turn's life: admitted, run, logged, followed and ended."""
