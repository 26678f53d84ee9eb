"""The policy of a run, written once for both stores."""
