"""Reads Hermes's mailbox, whose platform it calls "email"."""

import re

from turnkeeper.importers.draft import Draft
from turnkeeper.importers.hermes.source import Source
from turnkeeper.importers.people import USER, People, Who, plan_users
from turnkeeper.importers.report import Report
from turnkeeper.importers.values import flag, items


def find_people(source: Source, people: People, report: Report) -> None:
    """Adds those who are listed. Hermes drops the mail of anyone else before it asks whether they are paired."""
    for address in items(source.env("EMAIL_ALLOWED_USERS").lower()):
        if re.fullmatch(USER["mail"], address):
            people.names[Who("mail", address)] = ""
            people.listed.add(Who("mail", address))
        else:
            report.leave(f"{address} in EMAIL_ALLOWED_USERS", "only whole addresses can be listed")
    if flag(source.env("EMAIL_ALLOW_ALL_USERS")) or flag(source.env("GATEWAY_ALLOW_ALL_USERS")):
        report.leave("Access for everyone by e-mail", "there is no such switch, and strangers get no mail")


def plan(source: Source, people: People, draft: Draft) -> None:
    """Adds the mailbox's settings. Its address switches it on, so that is added only if the rest is there."""

    def option(name: str) -> str:
        return str(source.option("email", name) or "").strip()

    plan_users("mail", people, draft, draft.report)
    address, verifier = option("address").lower(), option("authserv_id")
    login = {  # Hermes reads over TLS on any port, and sends over TLS on 465 and else with STARTTLS
        "mail_imap_server": f"imaps://{option('imap_host')}:{option('imap_port') or 993}",
        "mail_smtp_server": f"{option('smtp_host')}:{option('smtp_port') or 587}",
        "mail_password": option("password"),
    }
    if draft.has("mail_address"):
        if getattr(draft.settings, "mail_address") != address:  # noqa: B009 (a platform's settings are not typed here)
            draft.report.leave("The mailbox", "another is set up here, which stays")
    elif not all(draft.add(name, value) for name, value in login.items()):  # so no other server gets the password
        draft.report.leave("The mailbox", "its servers or its password could not be set; run `turnkeeper setup`")
    elif draft.has("mail_verifiers") or draft.add("mail_verifiers", verifier):
        draft.add("mail_address", address)
    else:
        why = f"senders must be verified here; set MAIL_VERIFIERS, and then MAIL_ADDRESS to {address}"
        draft.report.leave("The mailbox's address", why)
