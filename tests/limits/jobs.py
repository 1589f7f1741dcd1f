"""Jobs for the parsers' child process; and, as a program, an MCP server with one tool a page."""

import json
import sys
import time
from io import BytesIO


def sleep(seconds):
    time.sleep(float(seconds))
    return b"Done"


def allocate(size):
    return b"Done" + bytes(int(size))[:0]


def square(side):
    from PIL import Image

    Image.new("1", (int(side), int(side))).save(output := BytesIO(), "PNG")
    return output.getvalue()


def serve(pages, start_s, call_s, instruction_chars, has_resources):
    time.sleep(start_s)
    for ask in map(json.loads, sys.stdin):
        page, about = int(ask.get("params", {}).get("cursor") or 0), {"name": "lab", "version": "1"}
        more = {"nextCursor": str(page + 1)} if page + 1 < pages else {}
        result = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}, "resources": {} if has_resources else None},
                "serverInfo": about,
                "instructions": "z" * int(instruction_chars),
            },
            "resources/list": {"resources": [{"name": "page", "uri": f"lab://{page}"}], **more},
            "tools/list": {"tools": [{"name": f"tool{page}", "inputSchema": {"type": "object"}}], **more},
            "tools/call": {"content": [{"type": "text", "text": "Done"}]},
        }.get(ask["method"])
        time.sleep(call_s * (ask["method"] == "tools/call"))
        if "id" in ask:
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], **reply}), flush=True)


if __name__ == "__main__":
    serve(*map(float, sys.argv[1:]))
