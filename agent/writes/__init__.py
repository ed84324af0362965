"""INSERT, UPDATE, DELETE and actions, made through forms after an approval."""
