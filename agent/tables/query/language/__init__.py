"""Compiles one value or condition. Each module adds to the tables in scope.py."""
