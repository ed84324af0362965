"""Puts whole statements together from their clauses."""
