"""Runs crawls from a command: one site in this process, or many in a process each."""
