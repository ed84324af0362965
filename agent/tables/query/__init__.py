"""Answers a SELECT over the user's tables. The text itself is never run.

parse/      the text becomes a syntax tree
resolve/    its names become tables, columns and rows
language/   each value and condition becomes a term (plan/)
compile/    the terms become a queryset or, where the ORM cannot say it, a query for engine/
caption/    the same terms become a sentence
run/        the rows are read, for the user and for the model
"""
