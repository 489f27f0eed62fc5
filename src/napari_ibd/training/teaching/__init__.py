"""A model from a few rated patches, refitted at each click."""
