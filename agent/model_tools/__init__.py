"""ModelTool: a model that the developer lists as a table, and its system checks."""
