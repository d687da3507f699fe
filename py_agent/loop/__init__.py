"""The turn loop. Start reading at `turns`."""
