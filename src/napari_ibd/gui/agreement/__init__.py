"""How far raters agree, and settling where they do not."""
