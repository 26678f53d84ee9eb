"""Sending requests: the downloader, its pace, and the HTTP handler."""
