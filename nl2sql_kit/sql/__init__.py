"""Queries: their form, their text, and running them."""
