"""What a fit gives back: columns, indices, profiles and a model."""
