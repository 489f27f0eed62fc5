"""From files to calls."""
