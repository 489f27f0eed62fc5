"""The Rate tab: drawing a round, and rating it blind."""
