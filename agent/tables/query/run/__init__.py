"""Reads a compiled statement's rows."""
