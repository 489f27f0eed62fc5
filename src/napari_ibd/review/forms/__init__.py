"""What a rater is asked. The built-in forms are the JSON files here."""
