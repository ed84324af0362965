"""FastAPI with a one-node graph in LangGraph's `messages` stream mode, with no checkpointer."""

import json
import os
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

model = ChatOpenAI(model="mock", base_url=os.environ["PROVIDER_URL"], api_key="none")
to_json = json.JSONEncoder(ensure_ascii=False).encode
app = FastAPI()


class Ask(BaseModel):
    message: str


async def answer(state: MessagesState) -> dict[str, Any]:
    return {"messages": [await model.ainvoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()


async def relay(message: str) -> AsyncIterator[str]:
    state = {"messages": [{"role": "user", "content": message}]}
    async for part in graph.astream(state, stream_mode="messages", version="v2"):
        if text := part["data"][0].content:
            yield f"data: {to_json({'type': 'text', 'content': text})}\n\n"
    yield 'data: {"type": "done"}\n\n'


@app.post("/chat")
async def chat(ask: Ask) -> StreamingResponse:
    return StreamingResponse(relay(ask.message), media_type="text/event-stream")
