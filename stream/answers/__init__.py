"""What is worked out from a log."""
