"""Runs the preparations that decision has queued."""
