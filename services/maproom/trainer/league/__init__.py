"""A league: main agents, an adversary and frozen agents that train against each other."""
