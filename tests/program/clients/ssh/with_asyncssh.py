"""Prints a history. usage: with_asyncssh.py mistaken|fixed"""

import asyncio
import os
import sys

import asyncssh


async def read_history():
    async with asyncssh.connect("vm", config=os.environ["MISFIRE_SSH_CONFIG"]) as connection:
        return await connection.run("./print-history", check=True)


result = asyncio.run(asyncio.wait_for(read_history(), 30))
# The mistake: `check` lets a command pass that has no status at all.
if sys.argv[1] == "fixed" and result.returncode is None:
    sys.exit("it ended with no status")
print(result.stdout, end="")
