"""A module for each format that a study can leave in."""
