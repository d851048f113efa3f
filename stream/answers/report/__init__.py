"""A visit log as one self-contained HTML page."""
