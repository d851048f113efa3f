"""Prepares the public pictures that the shipped cascade learns from."""
