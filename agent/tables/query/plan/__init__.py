"""What a statement is compiled to: tables, terms and rows."""
