"""An A2A agent on the official Python SDK, in both bindings. The text of a message picks its task.

With ANTHROPIC_BASE_URL set, that model answers each message instead.
"""

import asyncio
import os
import sys

import httpx
import uvicorn
from a2a.helpers.proto_helpers import new_task, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import BasePushNotificationSender, InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, TaskState
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.authentication import AuthCredentials, AuthenticationBackend, AuthenticationError, SimpleUser
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.responses import JSONResponse

PORT = int(sys.argv[1])
USERS = {"Bearer owner-token": "owner", "Bearer stranger-token": "stranger"}
STOPS = {
    "input": TaskState.TASK_STATE_INPUT_REQUIRED,
    "auth": TaskState.TASK_STATE_AUTH_REQUIRED,
    "failing": TaskState.TASK_STATE_FAILED,
    "rejected": TaskState.TASK_STATE_REJECTED,
}


async def answer_by_model(task, text):
    from anthropic import APIError, AsyncAnthropic

    try:
        async with AsyncAnthropic(timeout=5) as client:
            async with client.messages.stream(model="any", max_tokens=1024, messages=[{"role": "user", "content": text}]) as stream:
                started = False
                async for word in stream.text_stream:
                    await task.add_artifact([new_text_part(word)], "answer", append=started)
                    started = True
    except APIError:
        await task.failed()
    else:
        await task.complete()


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        if context.current_task is None:
            await event_queue.enqueue_event(
                new_task(context.task_id, context.context_id, TaskState.TASK_STATE_SUBMITTED, history=[context.message])
            )
        # For an answer that names no context, the SDK makes up one that is not the task's.
        context_id = context.current_task.context_id if context.current_task else context.context_id
        task = TaskUpdater(event_queue, context.task_id, context_id)
        await task.start_work()
        text = context.get_user_input()
        if "ANTHROPIC_BASE_URL" in os.environ:
            await answer_by_model(task, text)
            return
        if text in STOPS:
            await task.update_status(STOPS[text], task.new_agent_message([new_text_part(f"Stopped for: {text}")]))
            return
        if text == "long":
            await asyncio.sleep(600)
        chunks = [f"{n} " for n in range(20)] if text == "chatty" else ["ok"]
        for n, chunk in enumerate(chunks):
            if n:
                await asyncio.sleep(0.05)
            await task.add_artifact([new_text_part(chunk)], "answer", append=n > 0, last_chunk=n == len(chunks) - 1)
        await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Tokens(AuthenticationBackend):
    async def authenticate(self, conn):
        if conn.url.path.startswith("/.well-known/"):
            return None
        user = USERS.get(conn.headers.get("Authorization"))
        if user is None:
            raise AuthenticationError
        return AuthCredentials(), SimpleUser(user)


def refuse(_conn, _error):
    return JSONResponse({"error": {"code": 401, "message": "a bearer token is needed"}}, 401, {"WWW-Authenticate": "Bearer"})


card = ParseDict(
    {
        "name": "Python example",
        "description": "Runs the task that a message names.",
        "version": "1.0.0",
        "supportedInterfaces": [
            {"url": f"http://127.0.0.1:{PORT}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
            {"url": f"http://127.0.0.1:{PORT}/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"},
        ],
        "capabilities": {"streaming": True, "pushNotifications": True},
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "script", "name": "Script", "description": "Runs a named task.", "tags": ["test"]}],
    },
    AgentCard(),
)
configs = InMemoryPushNotificationConfigStore()
sender = BasePushNotificationSender(httpx.AsyncClient(trust_env=False), configs)
handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card, push_config_store=configs, push_sender=sender)
app = Starlette(
    routes=create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/rpc") + create_rest_routes(handler, path_prefix="/rest"),
    middleware=[Middleware(AuthenticationMiddleware, backend=Tokens(), on_error=refuse)],
)
uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning")
