"""The `turnkeeper` command. Each subcommand imports what it needs, so that `--help` is instant."""

import gc
import re
from typing import Annotated, Literal

import typer

from turnkeeper.cli import operations
from turnkeeper.cli.errors import one_line_errors
from turnkeeper.core.errors import SetupError

app = typer.Typer(
    help="A gateway between chat apps and AI agents that answers every message once and in order.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
pair = typer.Typer(help="Let people in, or shut them out.", no_args_is_help=True)
app.add_typer(pair, name="pair")
schedules = typer.Typer(help="List, add or change schedules.", no_args_is_help=True)
app.add_typer(schedules, name="schedules")
app.add_typer(operations.app)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SignInProvider = Annotated[Literal["chatgpt"], typer.Argument(help="The provider.")]


@app.callback()
def _before() -> None:
    gc.set_threshold(max(gc.get_threshold()[0], 20_000))  # or the imports set off hundreds of collections


@app.command()
def serve() -> None:
    """Serve the page and the API, and answer on each platform that has a bot."""
    from turnkeeper.app import logs, running, serving

    with one_line_errors():
        running.until_signalled(serving.Serving(on_settings=logs.to_standard_error).run())


@app.command("open")
def open_(
    address: Annotated[
        str | None, typer.Argument(help="Where your browser reaches it, if that is through a proxy or another port.")
    ] = None,
) -> None:
    """Print a new link that signs in to the page. It works once."""
    from turnkeeper.app import admin_token

    with one_line_errors():
        admin_token.print_link(address)


@app.command()
def token(
    new: Annotated[bool, typer.Option("--new", help="Replace it, from the next start of `serve`.")] = False,
) -> None:
    """Print the token of the API and the page. Whoever has it is an admin."""
    from turnkeeper.app import admin_token

    with one_line_errors():
        admin_token.print_token(new=new)


@app.command()
def demo() -> None:
    """Try it with no key: the real engine on a scripted model, with switches for its failures."""
    from turnkeeper.demo import supervisor

    with one_line_errors():
        supervisor.run()


@app.command()
def setup() -> None:
    """Choose a model and a bot, test them, and save them."""
    from turnkeeper.ops import setup_in_terminal

    with one_line_errors():
        setup_in_terminal.run()


@app.command()
def login(provider: SignInProvider) -> None:
    """Sign in, to use a ChatGPT plan in place of a key."""
    from turnkeeper.ops import login

    with one_line_errors():
        login.login()


@app.command()
def logout(provider: SignInProvider) -> None:
    """Erase the tokens of a sign-in."""
    from turnkeeper.ops import login

    with one_line_errors():
        login.logout()


@app.command()
def doctor() -> None:
    """Check the settings, store, models, agents and channels."""
    from turnkeeper.ops import doctor

    with one_line_errors():
        raise SystemExit(0 if doctor.run() else 1)


@app.command()
def sessions(limit: Annotated[int, typer.Option(min=1, max=10**6)] = 30, json: AsJson = False) -> None:
    """List conversations: first those with something running, waiting, parked or undeliverable."""
    from turnkeeper.ops import reports

    with one_line_errors():
        reports.sessions(limit, json=json)


@app.command()
def why(
    conversation: Annotated[
        int | None, typer.Argument(min=1, max=2**31 - 1, help="From `sessions`; else the latest.")
    ] = None,
    message: Annotated[int | None, typer.Argument(min=1, max=2**31 - 1, help="Its number; else the latest.")] = None,
    json: AsJson = False,
) -> None:
    """Tell what became of a message."""
    from turnkeeper.ops import reports

    with one_line_errors():
        reports.account(conversation, message, json=json)


@app.command()
def chat(name: Annotated[str, typer.Argument(help="Each name is a conversation of its own.")] = "main") -> None:
    """Talk to the agent in this terminal."""
    from turnkeeper.app import local
    from turnkeeper.config import settings

    with one_line_errors():
        if not re.fullmatch(r"[\w-]{1,40}", name):
            raise SetupError(f"{name!r} cannot name a chat. Use up to 40 letters, digits and dashes.")
        local.chat(settings.load(), name)


@app.command()
def acp() -> None:
    """Be an ACP agent for an editor, on standard input and output."""
    from turnkeeper.app import local
    from turnkeeper.config import settings

    with one_line_errors():
        local.acp(settings.load())


@schedules.command("list")
def list_schedules() -> None:
    """Show every conversation's schedules."""
    from turnkeeper.ops import scheduling

    with one_line_errors():
        scheduling.show()


@schedules.command("add")
def add_schedule(
    conversation: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="From `turnkeeper sessions`.")],
    when: Annotated[
        str, typer.Argument(help='"tomorrow 9:00", "in 20m", "every 2h" or "0 8 * * 1-5"; a zone may follow.')
    ],
    text: str,
    run: Annotated[bool, typer.Option("--run", help="Have the agent do it, rather than send it as it is.")] = False,
) -> None:
    """Add one, in the name of the admin who last wrote there."""
    from turnkeeper.config import settings
    from turnkeeper.ops import scheduling

    with one_line_errors():
        scheduling.add(settings.load(), conversation, when, text, reminder=not run)


@schedules.command("pause", help="Pause one.")
@schedules.command("resume", help="Start a paused one again.")
@schedules.command("remove", help="Remove one.")
def change_schedule(context: typer.Context, number: int) -> None:
    from turnkeeper.ops import scheduling

    with one_line_errors():
        scheduling.change(number, context.info_name or "")


@pair.command("list")
def list_() -> None:
    """Show the pending requests, and who was let in by a code."""
    from turnkeeper.ops import pairing

    with one_line_errors():
        pairing.show()


@pair.command()
def approve(code: Annotated[str, typer.Argument(help="The code that the bot gave them.")]) -> None:
    """Let someone in as a guest."""
    from turnkeeper.ops import pairing

    with one_line_errors():
        pairing.approve(code)


@pair.command()
def revoke(who: Annotated[str, typer.Argument(help="An id or a pending code from `pair list`.")]) -> None:
    """Shut out someone who was let in by a code."""
    from turnkeeper.ops import pairing

    with one_line_errors():
        pairing.revoke(who)
