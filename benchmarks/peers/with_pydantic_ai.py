"""FastAPI with Pydantic AI's own adapter for the Vercel AI protocol."""

import os

from fastapi import FastAPI, Request, Response
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

provider = OpenAIProvider(base_url=os.environ["PROVIDER_URL"], api_key="none")
agent = Agent(OpenAIChatModel("mock", provider=provider))
app = FastAPI()


@app.post("/chat")
async def chat(request: Request) -> Response:
    return await VercelAIAdapter.dispatch_request(request, agent=agent)
