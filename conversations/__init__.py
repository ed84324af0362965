"""Stores and serves the turns of an assistant."""
