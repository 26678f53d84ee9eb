"""Real parts for tests: a web server, a mongod, and the product run as its users run it."""
