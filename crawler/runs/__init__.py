"""Runs and sites as the store records them: plans, outcomes, schedules and states."""
