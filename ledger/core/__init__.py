"""The words of the product, as types and pure functions."""
