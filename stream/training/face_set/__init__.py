"""Prepares the public pictures that the shipped cascade and aligner learn from."""
