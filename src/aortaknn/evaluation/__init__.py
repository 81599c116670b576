"""Predictions → statistics."""
