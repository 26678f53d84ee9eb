"""Messages to the user, through Apprise."""
