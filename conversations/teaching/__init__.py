"""What staff teach the assistant, the questions that users save, and how often it is right."""
