"""Attached CSV and XLSX files, from their bytes to typed sheets. Start at `reader.read_file`."""
