"""Forecasting the next frames of an image sequence."""
