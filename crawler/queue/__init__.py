"""The task queue: which requests a run makes, and which worker makes them."""
