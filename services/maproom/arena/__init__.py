"""Players, and matches between them on a batch of games, with no service running."""
