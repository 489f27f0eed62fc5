"""Patch cache, folds and recipes."""
