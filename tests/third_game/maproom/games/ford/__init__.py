"""A tiny third game: archers hold a ford against riders who come down one road."""
