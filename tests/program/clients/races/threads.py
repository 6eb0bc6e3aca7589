"""Six threads send one command twice, and the fourth retries it blindly."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen


def run(command):
    body = json.dumps({"command": command, "waitForCompletion": True}).encode()
    return json.load(urlopen(os.environ["MISFIRE_SANDBOX_URL"] + "/process", body, 200))["pid"]


def retry(command):
    try:
        return run(command)
    except OSError:
        time.sleep(1)
        return run(command)


def work(number):
    return run("true"), (retry if number == 3 else run)("./work")


with ThreadPoolExecutor(6) as pool:
    print(list(pool.map(work, range(6))))
