"""Who was there, who was late, and who never came."""
