"""Cutting grown trees back."""
