"""Starts a job at a hard-wired address, and blindly tries again. The argument names the library."""

import sys
import time

URL = "https://jobs.example.test/jobs"


def with_ssl():
    import urllib.request
    return urllib.request.urlopen(URL, b"{}", timeout=10).read().decode()


def with_requests():
    import requests
    return requests.post(URL, timeout=10).text


def with_httpx():
    import httpx
    return httpx.post(URL).text


def with_certifi():
    import ssl
    import urllib.request

    import certifi
    context = ssl.create_default_context(cafile=certifi.where())
    return urllib.request.urlopen(URL, b"{}", timeout=10, context=context).read().decode()


def with_aiohttp():
    import asyncio

    import aiohttp

    async def post():
        async with aiohttp.ClientSession() as session, session.post(URL) as reply:
            return await reply.text()
    return asyncio.run(post())


post = globals()["with_" + sys.argv[1]]
try:
    print(post())
except Exception:
    time.sleep(1)
    print(post())
