"""What a request may call, and running one call, with or without a model."""
