"""The sample app: a sect of cultivators (修士)."""
