"""/signin and /signout, for the MCP servers that need an account."""

from collections.abc import Awaitable, Callable
from functools import partial

from turnkeeper.core.commands import Right
from turnkeeper.core.sign_in import REMOVED, McpSignIns, SignInError
from turnkeeper.engine.commands.declaration import ChatCommand, Errand, Ordering, SlowHandler
from turnkeeper.engine.features import sign_ins


async def _in_private(act: Callable[[McpSignIns, Errand], Awaitable[str]], errand: Errand) -> str:
    if not errand.in_private:
        return "Sign-ins are handled only in your private chat with me, or with `turnkeeper mcp login`."
    if errand.lease.node.agents.sign_ins is None:
        return "No MCP server is set up. `turnkeeper mcp add` adds one."
    try:
        return await act(errand.lease.node.agents.sign_ins, errand)
    except SignInError as error:
        return str(error)


async def _sign_in(servers: McpSignIns, errand: Errand) -> str:
    if errand.argument.startswith(REMOVED):
        return await _finish(servers, errand)
    if errand.argument:
        return await servers.invitation(errand.argument)
    return f"{await servers.report()}\n\n/signin NAME gives a link, and /signout NAME signs out."


async def _finish(servers: McpSignIns, errand: Errand) -> str:
    address = await sign_ins.take_pasted(errand.lease.node, errand.asker.message)
    try:
        if address is None:
            raise SignInError("I no longer have that address. Paste it again, or send /signin NAME for a new link.")
        said = f"You are signed in to {(await servers.finish(address)).server}."
    except SignInError as error:
        said = str(error)
    if errand.argument != REMOVED:
        said += " The agent has not seen the rest of that message, so send it again if it should."
    return said


async def _sign_out(servers: McpSignIns, errand: Errand) -> str:
    if not errand.argument:
        return f"Name the server, as in /signout NAME.\n\n{await servers.report()}"
    return await servers.sign_out(errand.argument)


SIGN_IN = ChatCommand(
    "signin",
    "Sign in to an MCP server",
    SlowHandler(partial(_in_private, _sign_in), "signin.txt"),
    Right.ADMIN,
    Ordering.IN_SENDERS_ORDER,
)

SIGN_OUT = ChatCommand(
    "signout",
    "Sign out of an MCP server",
    SlowHandler(partial(_in_private, _sign_out), "signout.txt"),
    Right.ADMIN,
    Ordering.IN_SENDERS_ORDER,
)
