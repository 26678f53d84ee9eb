"""Rendering in Chromium."""
