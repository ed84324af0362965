"""How the product's costs grow. Each module is one part, and its docstring gives the method."""

# Two costs count as the same while the larger case's is at most this many times the smaller's.
SAME = 1.25
