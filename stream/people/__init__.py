"""Enrolling people, numbering strangers, and forgetting either."""
