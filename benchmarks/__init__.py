"""Speed and quality, as ratios from one run. Each module runs as `python -m benchmarks.NAME`."""
