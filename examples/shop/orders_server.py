"""The shop's MCP server."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("orders", log_level="WARNING")


@server.tool()
def lookup_order(order_id: str) -> str:
    """Get the status of an order."""
    return f"{order_id} has shipped"


@server.tool()
def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    return f"{order_id} is refunded"


if __name__ == "__main__":
    server.run()
