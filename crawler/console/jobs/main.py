"""`python -m crawler.console.jobs.main LOCK ARGS…` is `sitewright ARGS…`, holding a lock for as long as it lives.

The lock tells any console that the job is alive, which a process id cannot: those are used again.
"""

import sys

from filelock import FileLock

from crawler.__main__ import main

if __name__ == "__main__":
    with FileLock(sys.argv[1]):
        sys.argv = ["sitewright", *sys.argv[2:]]
        main()
