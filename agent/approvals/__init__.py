"""Changes: previewed, approved, applied once, and recorded."""
