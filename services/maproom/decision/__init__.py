"""Runs exercises: turns proposals into a recommendation, takes the verdict, keeps the record."""
