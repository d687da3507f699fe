"""A conversation's append-only log: its format, the state it folds into, and its writer."""
