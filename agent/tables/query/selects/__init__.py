"""A compiled SELECT, which runs either in the project's database or in the engine."""
