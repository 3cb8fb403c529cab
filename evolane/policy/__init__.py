"""The one policy format, for evolved graphs and dense networks, and its export."""
