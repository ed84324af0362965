"""For small models: compares a turn's first call with the question, and offers a better one."""
