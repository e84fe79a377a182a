"""Turns a side's situation into columns, features and legal-action masks."""
