"""A graph of one node that needs no model. Its input's mode says what it does."""
import asyncio
from typing import TypedDict

from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph

WORDS = {"chatty": 120, "long": 6000}


class State(TypedDict, total=False):
    mode: str
    said: int


async def work(state: State) -> State:
    mode, write = state.get("mode"), get_stream_writer()
    if mode == "failing":
        raise RuntimeError("asked to fail")
    words = WORDS.get(mode, 3)
    for n in range(words):
        write({"text": f"word{n} "})
        await asyncio.sleep(0.1 if mode == "long" else 0.005)
    return {"said": words}


graph = StateGraph(State).add_node(work).add_edge(START, "work").compile()
