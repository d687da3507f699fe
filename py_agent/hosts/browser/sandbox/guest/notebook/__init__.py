"""A notebook's habits, for model-written Python. Nothing here needs Pyodide."""
