"""From the names in a statement to the user's tables, columns and rows."""
