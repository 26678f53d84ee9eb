from support.peers import each_client  # noqa: F401
