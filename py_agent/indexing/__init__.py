"""Makes the indexes that `Site` and `Files` search. Never shipped to a browser."""
