"""Copies of videos and photos with the faces hidden."""
