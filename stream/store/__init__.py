"""The gallery, the record and the sightings: the only package that knows SQL."""
