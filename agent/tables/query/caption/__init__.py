"""Tells the user and the model what ran."""
