"""The dialog under Vector > SpatialClust."""
