"""Declares the commands that look into conversations, their jobs and schedules, and the updates that were set aside."""

from enum import StrEnum, auto
from typing import Annotated

import typer

app = typer.Typer()
jobs = typer.Typer(help="List, show or stop the work in the background.", invoke_without_command=True)
app.add_typer(jobs, name="jobs")
schedules = typer.Typer(help="List, add or change schedules.", no_args_is_help=True)
app.add_typer(schedules, name="schedules")
aside = typer.Typer(help="List or replay the updates that could not be processed.", no_args_is_help=True)
app.add_typer(aside, name="aside")

LARGEST_ID = 2**31 - 1  # that the database's columns hold

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
JobNumber = Annotated[int, typer.Argument(min=1, max=LARGEST_ID, help="From `turnkeeper jobs`.")]
WHEN = '"in 20m", "friday 9am", "every 2h", "every day at 8" or "0 8 * * 1-5"; a zone may follow.'
ScheduleNumber = Annotated[int, typer.Argument(min=1, max=LARGEST_ID, help="From `schedules list`.")]
NumberOrAll = Annotated[str, typer.Argument(help="A number from `aside list`, or all.")]


class Form(StrEnum):
    MARKDOWN = auto()
    JSONL = auto()


@app.command()
def sessions(limit: Annotated[int, typer.Option(min=1, max=10**6)] = 30, json: AsJson = False) -> None:
    """List conversations: first those with something running, waiting, parked or undeliverable."""
    from turnkeeper.ops import reports

    reports.sessions(limit, json=json)


@app.command()
def why(
    conversation: Annotated[
        int | None, typer.Argument(min=1, max=LARGEST_ID, help="From `sessions`; else the latest.")
    ] = None,
    message: Annotated[int | None, typer.Argument(min=1, max=LARGEST_ID, help="Its number; else the latest.")] = None,
    job: Annotated[int | None, typer.Option(min=1, max=LARGEST_ID, help="Tell of this job instead.")] = None,
    json: AsJson = False,
) -> None:
    """Tell what became of a message or a job."""
    from turnkeeper.ops import jobs, reports

    if job is None:
        reports.account(conversation, message, json=json)
    elif conversation is None:
        jobs.history(job, json=json)
    else:
        raise typer.BadParameter("name a job or a conversation, not both", param_hint="--job")


@app.command()
def export(
    conversation: Annotated[int, typer.Argument(min=1, max=LARGEST_ID, help="From `turnkeeper sessions`.")],
    session: Annotated[int | None, typer.Argument(min=1, max=LARGEST_ID, help="Its number; else the current.")] = None,
    form: Annotated[Form, typer.Option("--format")] = Form.MARKDOWN,
) -> None:
    """Print a session."""
    from turnkeeper.ops import exporting

    exporting.export(conversation, session, jsonl=form is Form.JSONL)


@jobs.callback()
def list_jobs(
    context: typer.Context, limit: Annotated[int, typer.Option(min=1, max=10**6)] = 30, json: AsJson = False
) -> None:
    if context.invoked_subcommand is None:
        from turnkeeper.ops import jobs

        jobs.list_all(limit, json=json)


@jobs.command("show")
def show_job(number: JobNumber, json: AsJson = False) -> None:
    """Print one job's task, and what it has printed or answered."""
    from turnkeeper.ops import jobs

    jobs.show(number, json=json)


@jobs.command("stop")
def stop_job(number: JobNumber) -> None:
    """Stop one. If the gateway is down, that happens at its next start."""
    from turnkeeper.ops import jobs

    jobs.stop(number)


@schedules.command("list")
def list_schedules() -> None:
    """Show every conversation's schedules."""
    from turnkeeper.ops import scheduling

    scheduling.show()


@schedules.command("add")
def add_schedule(
    conversation: Annotated[int, typer.Argument(min=1, max=LARGEST_ID, help="From `turnkeeper sessions`.")],
    when: Annotated[str, typer.Argument(help=WHEN)],
    text: str,
    run: Annotated[bool, typer.Option("--run", help="Have the agent do it, rather than send it as it is.")] = False,
    agent: Annotated[str, typer.Option(help="The agent that does it, if not the chat's.")] = "",
) -> None:
    """Add one, in the name of the admin who last wrote there."""
    from turnkeeper.ops import scheduling

    scheduling.add(conversation, when, text, reminder=not run, agent=agent)


@schedules.command("edit")
def edit_schedule(
    number: ScheduleNumber,
    when: Annotated[str, typer.Option(help=WHEN)] = "",
    text: Annotated[str, typer.Option(help="The new reminder or task.")] = "",
) -> None:
    """Change one's time, its text or both."""
    from turnkeeper.ops import scheduling

    scheduling.edit(number, when, text)


@schedules.command("now")
def run_schedule(number: ScheduleNumber) -> None:
    """Run one now, besides its own times."""
    from turnkeeper.ops import scheduling

    scheduling.run_now(number)


@schedules.command("check")
def check_schedule(
    number: ScheduleNumber,
    command: Annotated[str, typer.Argument(help="A shell command.")] = "",
    unconfined: Annotated[bool, typer.Option("--unconfined", help="Give it the network and all your files.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Remove the check.")] = False,
) -> None:
    """Skip a run unless a command prints something new."""
    from turnkeeper.ops import scheduling

    scheduling.check(number, command, unconfined=unconfined, off=off)


@schedules.command("pause")
def pause_schedule(number: ScheduleNumber) -> None:
    """Pause one."""
    from turnkeeper.ops import scheduling

    scheduling.change(number, "pause")


@schedules.command("resume")
def resume_schedule(number: ScheduleNumber) -> None:
    """Start a paused one again."""
    from turnkeeper.ops import scheduling

    scheduling.change(number, "resume")


@schedules.command("remove")
def remove_schedule(number: ScheduleNumber) -> None:
    """Remove one."""
    from turnkeeper.ops import scheduling

    scheduling.change(number, "remove")


@aside.command("list")
def list_aside() -> None:
    """Show what was set aside, and why."""
    from turnkeeper.ops import aside

    aside.list_all()


@aside.command("show")
def show_aside(number: Annotated[int, typer.Argument(min=1, max=LARGEST_ID, help="From `aside list`.")]) -> None:
    """Print one update as it is stored."""
    from turnkeeper.ops import aside

    aside.show(number)


@aside.command("replay")
def replay_aside(which: NumberOrAll) -> None:
    """Have the gateway try again. A message is answered once at most."""
    from turnkeeper.ops import aside

    aside.replay(which)


@aside.command("drop")
def drop_aside(which: NumberOrAll) -> None:
    """Delete without a replay."""
    from turnkeeper.ops import aside

    aside.drop(which)
