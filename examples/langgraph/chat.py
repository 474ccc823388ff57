"""A graph that calls a model through langchain-openai, with one tool."""
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def lookup(topic: str) -> str:
    """Look a topic up."""
    return f"Nothing is known of {topic}."


model = ChatOpenAI(model="any", timeout=5, max_retries=2).bind_tools([lookup])


async def think(state: MessagesState):
    return {"messages": [await model.ainvoke(state["messages"])]}


builder = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([lookup]))
graph = builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think").compile()
