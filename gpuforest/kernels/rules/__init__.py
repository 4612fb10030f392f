"""Rules."""

MODULES = ()
