"""Answers from grown forests."""
