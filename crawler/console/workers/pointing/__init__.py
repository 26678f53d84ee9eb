"""The process behind "add a site". It holds the fetched pages and the user's picks, and has `learn` draft from them."""
