"""`pytest --misfire`. pytest_misfire.py loads it.

client.py imports it before pytest starts, which pytest warns of but for PYTEST_DONT_REWRITE.
"""
