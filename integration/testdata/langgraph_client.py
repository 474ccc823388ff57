"""Takes LangGraph's SDK through a few runs."""
import os

from langgraph_sdk import get_sync_client

client = get_sync_client(url=os.environ["CONFORM_URL"], api_key=None)
for _ in range(4):
    thread = client.threads.create()["thread_id"]
    run = client.runs.create(thread, "agent", input={"mode": "chatty"}, stream_mode="custom", stream_resumable=True)["run_id"]
    words = [part.data["text"] for part in client.runs.join_stream(thread, run, last_event_id="-1") if part.event == "custom"]
    assert words[-1] == "word119 ", words
    client.runs.get(thread, run)
    client.runs.list(thread)
    client.threads.delete(thread)
