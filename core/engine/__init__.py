"""The fitting loop that every method runs on."""
