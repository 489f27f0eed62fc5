"""Blind rounds: drawing one, showing its tissue under codes, packs, and answers."""
