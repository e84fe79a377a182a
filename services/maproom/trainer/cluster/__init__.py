"""Training on a Ray cluster. The learner is the one that trains on a single machine."""
