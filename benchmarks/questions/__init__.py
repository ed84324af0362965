"""Twenty ordinary questions to a large shop, beside hand-written SQL."""
