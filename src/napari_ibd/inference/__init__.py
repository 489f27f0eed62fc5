"""The engine, heatmaps and aggregation."""
