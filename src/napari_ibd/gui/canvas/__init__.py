"""All that is drawn on or over the slide."""
