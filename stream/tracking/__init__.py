"""From frames to visits: changes, tracks, looks, stays, and the loop that joins them."""
