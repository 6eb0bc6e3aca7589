"""Sleeps for 300 s, and then makes a request with the timeout given. Prints how long each took."""

import os
import sys
import time

style, limit = sys.argv[1], float(sys.argv[2])
url = os.environ["MISFIRE_SANDBOX_URL"] + "/process"


def with_urllib():
    import urllib.request
    time.sleep(300)
    urllib.request.urlopen(url, timeout=limit).read()


def with_asyncio():
    import asyncio

    async def main():
        await asyncio.gather(asyncio.sleep(100), asyncio.sleep(300))
        reader, writer = await asyncio.open_connection("127.0.0.1", url.split(":")[2].split("/")[0])
        writer.write(b"GET /process HTTP/1.1\r\nHost: x\r\n\r\n")
        await asyncio.wait_for(reader.readuntil(b"[]"), limit)
    asyncio.run(main())


def with_threads():
    import threading
    import urllib.request
    done = threading.Event()
    done.wait(300)
    threading.Thread(target=lambda: (urllib.request.urlopen(url), done.set()), daemon=True).start()
    if not done.wait(limit):
        raise TimeoutError


def with_httpx():
    import httpx
    time.sleep(300)
    httpx.get(url, timeout=limit, verify=False)


def with_docker():
    import docker
    time.sleep(300)
    docker.from_env(version="1.41", timeout=limit).containers.list()


start = time.monotonic()
try:
    globals()["with_" + style]()
except Exception as error:
    timed_out = "time" in repr(error).lower()
    sys.exit(f"{'timeout' if timed_out else repr(error)} at {time.monotonic() - start:.0f}")
