"""The built-in model: a few rules in place of a language model, so the demo needs no key."""
