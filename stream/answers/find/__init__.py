"""Finds every moment of one person in recordings and photos."""
