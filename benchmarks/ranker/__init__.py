"""Fits the weights with which `learn` and `repair` rank their candidates."""
