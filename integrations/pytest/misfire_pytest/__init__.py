"""`pytest --misfire`, which pytest_misfire.py loads, and the adapter of `misfire test`."""
