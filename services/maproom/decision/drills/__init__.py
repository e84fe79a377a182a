"""Drills: one turn of a record, which each student of a class answers."""
