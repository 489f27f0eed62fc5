"""Keras image classifiers as models."""
