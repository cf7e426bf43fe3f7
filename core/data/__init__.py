"""From cells to the scaled matrix."""
