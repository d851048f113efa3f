"""The photos behind the shipped recogniser: where they are, and who is left out or merged."""
