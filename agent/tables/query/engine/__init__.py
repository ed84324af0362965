"""DuckDB, which finishes what the ORM cannot say, over the results of scoped querysets."""
