"""Choosing the device for a fit or an answer, and checking a GPU before it is used."""
