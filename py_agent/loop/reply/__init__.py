"""Gets one reply from a model, and reads it."""
