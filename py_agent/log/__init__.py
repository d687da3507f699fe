"""A conversation's log: its format, the state it folds into, and its writer."""
