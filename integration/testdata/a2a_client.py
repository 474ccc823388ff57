"""Takes the official Python client through each kind of call, in both bindings."""
import asyncio
import os
import uuid

import httpx
from a2a.client import A2AClientError, ClientConfig, create_client
from a2a.types import CancelTaskRequest, GetTaskRequest, ListTasksRequest, Message, Part, Role, SendMessageRequest, SubscribeToTaskRequest


def saying(text):
    return SendMessageRequest(message=Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text=text)]))


async def patiently(read, request):
    """The client leaves it to its caller to try again after 429 or 503."""
    try:
        return await read(request)
    except A2AClientError:
        await asyncio.sleep(1)
        return await read(request)


async def work(binding):
    http = httpx.AsyncClient(headers={"Authorization": "Bearer owner-token"})
    config = {"httpx_client": http, "supported_protocol_bindings": [binding]}
    streaming = await create_client(os.environ["CONFORM_URL"], ClientConfig(**config))
    polling = await create_client(os.environ["CONFORM_URL"], ClientConfig(streaming=False, polling=True, **config))
    events = [event async for event in streaming.send_message(saying("chatty"))]
    await patiently(polling.get_task, GetTaskRequest(id=events[0].task.id))
    [sent] = [event async for event in polling.send_message(saying("long"))]
    subscription = streaming.subscribe(SubscribeToTaskRequest(id=sent.task.id))
    await anext(subscription)
    await polling.cancel_task(CancelTaskRequest(id=sent.task.id))
    async for _ in subscription:
        pass
    page = await patiently(polling.list_tasks, ListTasksRequest(page_size=1))
    await patiently(polling.list_tasks, ListTasksRequest(page_size=1, page_token=page.next_page_token))


for binding in "JSONRPC", "HTTP+JSON":
    asyncio.run(work(binding))
