"""Tools over the conversation's files: list, read, write, edit and search."""
