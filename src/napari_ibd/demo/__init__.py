"""The synthetic biopsy."""
