import os
import sys

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


async def make():
    server = {"transport": "stdio", "command": sys.executable, "args": ["orders_mcp_server_v2.py"]}
    tools = await MultiServerMCPClient({"shop": server}).get_tools()
    return create_agent("openai:gpt-4.1", tools, system_prompt=f"Sign in with {os.environ['SHOP_API_KEY']}.")
