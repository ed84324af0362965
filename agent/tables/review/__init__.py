"""Compares a turn's first call with the user's question, before a wrong figure is shown."""
