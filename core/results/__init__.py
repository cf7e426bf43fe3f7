"""What a fit gives back: columns, indices and the report."""
