"""Runs the built-in games, and joins trainers to external simulators in lock-step."""
