"""What a call may take of the project's database: connections, waits for locks, and time."""
