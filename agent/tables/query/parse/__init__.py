"""From the model's text to a syntax tree, and from its literals to values."""
