"""Declares the commands that set a gateway up and run it."""

from typing import Annotated, Literal

import typer

from turnkeeper.plumbing import collector

app = typer.Typer()

SignInProvider = Annotated[Literal["chatgpt"], typer.Argument(help="The provider.")]


@app.command()
def serve() -> None:
    """Serve the page and the API, and answer on each platform that has a bot."""
    collector.hold_off()
    from turnkeeper.app import log_file, running, serving

    log = log_file.ServeLog()
    with log.noting_why_it_ends():
        running.until_signalled(serving.serve(on_settings=log.set_up))


@app.command("open")
def open_(
    address: Annotated[
        str | None, typer.Argument(help="Where your browser reaches it, if that is through a proxy or another port.")
    ] = None,
) -> None:
    """Print a new link that signs in to the page. It works once."""
    from turnkeeper.app import admin_token

    admin_token.print_link(address)


@app.command()
def token(
    new: Annotated[bool, typer.Option("--new", help="Replace it, from the next start of `serve`.")] = False,
) -> None:
    """Print the token of the API and the page. Whoever has it is an admin."""
    from turnkeeper.app import admin_token

    admin_token.print_token(new=new)


@app.command()
def demo() -> None:
    """Try it with no key: the real engine on a scripted model, with switches for its failures."""
    from turnkeeper.demo import supervisor

    supervisor.run()


@app.command()
def setup() -> None:
    """Choose a model and a bot, test them, and save them."""
    from turnkeeper.ops import setup_in_terminal

    setup_in_terminal.run()


@app.command()
def login(provider: SignInProvider) -> None:
    """Sign in, to use a ChatGPT plan in place of a key."""
    from turnkeeper.ops import login

    login.login()


@app.command()
def logout(provider: SignInProvider) -> None:
    """Erase the tokens of a sign-in."""
    from turnkeeper.ops import login

    login.logout()


@app.command()
def doctor() -> None:
    """Check the settings, store, models, agents and channels."""
    from turnkeeper.ops import doctor

    raise SystemExit(0 if doctor.run() else 1)


@app.command()
def chat(name: Annotated[str, typer.Argument(help="Each name is a conversation of its own.")] = "main") -> None:
    """Talk to the agent in this terminal."""
    from turnkeeper.app import local

    local.chat(name)


@app.command()
def acp() -> None:
    """Be an ACP agent for an editor, on standard input and output."""
    from turnkeeper.app import local

    local.acp()
