"""What was read, as a study's ratings and scores."""
