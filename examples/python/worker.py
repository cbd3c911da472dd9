"""A worker that runs a command for each task of a project, through the official MCP SDK.

    AWP_URL=http://127.0.0.1:7430 AWP_API_TOKEN=... python worker.py PROJECT COMMAND...
"""
import asyncio, os, sys, uuid

import anyio, httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

TOKEN = os.environ.pop("AWP_API_TOKEN")  # so that no command gets it
PASSING = {"no-hub", "no-daemon", "busy", "daemon-frozen", "interrupted"}


class Refused(Exception):
    pass


async def call(tool, **arguments):
    """Sends a call until it is answered. Its key makes it happen once."""
    headers = {"Authorization": "Bearer " + TOKEN, "Idempotency-Key": str(uuid.uuid4())}
    while True:
        try:
            async with (httpx.AsyncClient(headers=headers, timeout=60) as http,
                        streamable_http_client(os.environ["AWP_URL"] + "/mcp", http_client=http) as (read, write, _),
                        ClientSession(read, write) as session):
                await session.initialize()
                result = (await asyncio.wait_for(session.call_tool("awp_" + tool, arguments), 60)).structuredContent
        except* (httpx.TransportError, TimeoutError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            result = {"error": {"code": "interrupted"}}
        except* httpx.HTTPStatusError as errors:
            if errors.subgroup(lambda e: isinstance(e, httpx.HTTPStatusError) and e.response.status_code not in (429, 502, 503, 504)):
                raise
            result = {"error": {"code": "busy"}}
        if "error" not in result:
            return result
        if result["error"]["code"] not in PASSING:
            raise Refused(result["error"]["code"], result["error"]["message"])
        await asyncio.sleep(0.5)


async def work(task, command):
    name = {"projectSlug": task["projectSlug"], "taskSlug": task["slug"]}
    held, path = {**name, "token": task["token"]}, f"{task['projectSlug']}/{task['slug']}"
    commitment = await call("wap_commit", action=command[0], probability=0.9, task=path)
    child = await asyncio.create_subprocess_exec(*command, stdin=asyncio.subprocess.PIPE, env={**os.environ, "AWP_TASK": path})
    done = asyncio.create_task(child.communicate(task["body"].encode()))
    try:
        while not done.done():
            await call("task_renew", **held, ttlSeconds=60)
            await asyncio.wait([done], timeout=20)
    finally:
        if child.returncode is None:  # the lease is lost, so another may have the task
            child.kill()
    await call("wap_resolve", id=commitment["id"], status="failed" if child.returncode else "succeeded")
    await call("task_note", **name, text=f"{command[0]} exited with {child.returncode}.")
    if child.returncode:
        await call("task_fail", **held, reason=f"exit status {child.returncode}")
    else:
        await call("task_update", **held, status="completed")


async def main(project, *command):
    while True:
        try:
            await work(await call("task_next", projectSlug=project, waitSeconds=30, ttlSeconds=60), command)
        except Refused as refusal:
            if refusal.args[0] not in ("none-ready", "superseded", "held"):
                raise


asyncio.run(main(*sys.argv[1:]))
