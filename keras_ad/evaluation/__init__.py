"""Metrics, intervals and the baselines that a result must beat."""
