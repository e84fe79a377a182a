"""The learners. Variants of one algorithm are its settings."""
