"""What is particular to mail, with the whole gateway on virtual time."""

import asyncio
import re
from random import Random

import pytest
from aiohttp import web
from typer.testing import CliRunner

from tests.channels.contract.mail import BOT, address
from tests.engine.runtime.test_nodes import second_node
from tests.support.dovecot import PASSWORD
from tests.support.model import Reply, write
from tests.support.telegram import ME, OTHER, STRANGER
from tests.support.world import PLATFORM_PORT
from turnkeeper.channels.mail import channel, reader, translate
from turnkeeper.cli.main import app
from turnkeeper.engine.conversation import access


def files_of(mail):
    return {file.get_filename(): file.get_payload(decode=True) for file in mail.iter_attachments()}


async def say(stage, text, **more):
    """Unlike `exchange`, it does not wait for a request to be decided."""
    stage.platform.say(text, **more)
    await asyncio.sleep(5)


def will_send(world, **files):
    world.workspace.mkdir(exist_ok=True)
    for name, data in files.items():
        (world.workspace / name).write_bytes(data)
    world.model.play(Reply("Let me look.", calls=[("send_file", {"path": name}) for name in files]))


async def test_a_thread_is_a_conversation_and_belongs_to_its_sender(stage, world):
    await stage.start()
    first = await stage.exchange("Q1")
    await stage.exchange("Q2", new_thread=True)
    (answer, _) = stage.platform.posts()
    third = await stage.exchange("Q3", reply_to=answer, headers={"Reply-To": address(STRANGER)})
    await stage.exchange("Q4", OTHER, reply_to=answer)
    assert [ask.questions for ask in world.model.asks] == [["Q1"], ["Q2"], ["Q1", "Q3"], ["Q4"]]
    assert world.model.asks[2].text("user").count("[Subject: Hello]") == 1
    mail = stage.platform.mails()[-1]
    assert (mail["In-Reply-To"], mail["References"].split()) == (third["id"], [first["id"], third["id"]])
    assert [to for to, _ in stage.platform.sent] == [address(ME)] * 3 + [address(OTHER)]


@pytest.mark.both_databases
async def test_an_answer_is_one_mail_with_its_files_even_across_a_crash(stage, world):
    await stage.start()
    world.model.think = 20
    will_send(world, a=b"\0a", b=b"\0b")
    stage.platform.say("Q1")
    await world.asks(2)
    await asyncio.sleep(5)
    await world.restart()
    await stage.settle()
    (mail,) = stage.platform.mails()
    assert stage.screen() == ["Let me look.\n\n(Attached: a)\n\n(Attached: b)\n\nA1"]
    assert stage.platform.smtp_connections == 1
    assert (files_of(mail), "<p>A1</p>" in mail.get_body(("html",)).get_content()) == ({"a": b"\0a", "b": b"\0b"}, True)


async def test_the_line_about_its_tools_and_their_notices_come_with_the_answer(stage, world):
    await stage.start()
    reminder = ("schedule", {"action": "remind", "when": "in 1h", "text": "Tea"})
    world.model.think = 5
    world.model.play(Reply(calls=[write("a.txt"), reminder]))
    await stage.exchange("Q1")
    (text,) = stage.screen()
    assert re.search(r"(?s)Tea.*A1\n\n🔧 .*a.txt", text)


async def test_a_repeat_is_the_same_mail_with_a_label(stage, world):
    await stage.start()
    will_send(world, a=b"\0a")
    stage.platform.lose_response()
    await stage.exchange("Q1")
    first, second = stage.platform.mails()
    assert (first["Message-ID"], files_of(first)) == (second["Message-ID"], files_of(second))
    assert ["may be a repeat" in text for text in stage.screen()] == [False, True]


async def test_crashes_while_answers_wait_for_a_connection_lose_none_and_label_none(stage, world):
    await stage.start()
    stage.platform.connect_s = 30
    for number in range(1, 7):
        stage.platform.say(f"Q{number}", new_thread=True)
    for _ in range(4):
        await asyncio.sleep(10)
        await world.restart()
    await stage.settle()
    assert sorted(stage.screen()) == [f"A{number}" for number in range(1, 7)]


async def test_an_answer_waits_out_an_outage_of_the_server(stage, world):
    await stage.start()
    world.model.think = 5
    stage.platform.say("Q1")
    await world.asks(1)
    stage.platform.disconnect(100)
    await stage.settle()
    assert stage.screen() == ["A1"]


@pytest.mark.parametrize("command", ["/review", "//review", "/queue /review"])
async def test_an_acp_agents_own_command_is_confirmed_by_a_code(stage, world, agent, command):
    await stage.start(agent=agent.setting())
    await stage.exchange("TOOL Q1")
    assert [text.split() for text in stage.screen()] == [["Looking.", "A1"]]
    await stage.exchange(command)
    assert len(agent.prompts) == 1
    await stage.exchange(stage.screen()[-1].splitlines()[-1], reply_to=stage.platform.posts()[-1])
    assert agent.prompts[1:] == ["/review"]


async def test_a_mail_that_is_put_off_goes_later_without_a_label(stage):
    await stage.start()
    stage.platform.replies += [(False, "451 4.3.0 Try later")] * 4
    await stage.exchange("Q1")
    assert stage.screen() == ["A1"]


async def test_files_that_do_not_fit_in_one_mail_take_another(stage, world, monkeypatch):
    monkeypatch.setattr(channel, "FILE_BYTES", 10)
    await stage.start()
    will_send(world, a=b"\0" * 6, b=b"\0" * 11)
    await stage.exchange("Q1")
    assert ([list(files_of(mail)) for mail in stage.platform.mails()], stage.answers()) == ([["a"], ["b"]], ["A1"])


@pytest.mark.parametrize("says_its_limit", [True, False])
async def test_a_file_that_the_server_refuses_does_not_take_the_answer_with_it(stage, world, says_its_limit):
    if says_its_limit:
        stage.platform.most_bytes = 5000
    else:
        stage.platform.replies.append((False, "552 5.3.4 Too large"))
    await stage.start()
    will_send(world, a=b"\0" * 5000)
    await stage.exchange("Q1")
    assert stage.screen() == ["Let me look.\n\n(The file a could not be sent: it is too large.)\n\nA1"]


async def test_a_scheduled_run_is_one_mail_in_its_thread(stage, world):
    await stage.start()
    said = await stage.exchange("/schedules run in 1m | Q1")
    will_send(world, a=b"\0a")
    await asyncio.sleep(70)
    await stage.settle()
    _, mail = stage.platform.mails()
    assert (files_of(mail), mail["In-Reply-To"], stage.answers()[-1]) == ({"a": b"\0a"}, said["id"], "A1")


async def test_a_sent_text_adds_no_header_and_can_be_replied_to(stage, world, tmp_path):
    await stage.start()
    (file := tmp_path / "a\nBcc: b.eml").write_bytes(b"\0a")
    text = "=?utf-8?q?a=0D=0ABcc:_o@example.net?=\u2028X: y\rBcc: o@example.net\n.\nThe roof leaks."
    result = CliRunner().invoke(app, ["send", f"mail:{address(ME)}", "--file", str(file), text])
    assert result.exit_code == 0, result.output
    await stage.settle()
    (mail,) = stage.platform.mails()
    assert (mail["Bcc"], mail["X"], mail["In-Reply-To"], list(files_of(mail).values())) == (None, None, None, [b"\0a"])
    assert mail["Auto-Submitted"] == "auto-generated"
    await stage.exchange("Q1", reply_to=stage.platform.posts()[0])
    assert "The roof leaks." in world.model.asks[0].text()


async def test_our_html_loads_nothing(stage, world):
    await stage.start()
    world.model.play(Reply('![a](https://example.net/a.png) <img src="https://example.net/b"> [c](javascript:d) **e**'))
    await stage.exchange("Q1")
    html = stage.platform.mails()[0].get_body(("html",)).get_content()
    assert set(re.findall(r"<(\w+)", html)) == {"html", "body", "p", "a", "strong"}
    assert re.findall(r'href="([^"]*)"', html) == ["https://example.net/a.png"]


async def test_strangers_get_nothing_and_leave_only_a_line_in_the_log(stage, world, caplog):
    await stage.start()
    await stage.exchange("Q1")
    stage.platform.say("Q2", STRANGER), stage.platform.say("Q3", forged=True)
    await stage.settle()
    assert (len(stage.platform.sent), world.rows("SELECT count(*) FROM messages")) == (1, [(1,)])
    assert (address(STRANGER) in caplog.text, "dmarc=fail" in caplog.text) == (True, True)


async def test_the_first_admins_code_works_only_from_a_proven_address(stage, world):
    await stage.start(MAIL_ALLOWED_USERS="", MAIL_ADMINS="")
    code = await world.store.submit(lambda tx: access.first_admin_code(tx, {}, ["mail"], Random(1)))
    await stage.exchange(code, OTHER, forged=True)
    await stage.exchange(f"{code}\n\n-- \nMe", file=("large.bin", b"\0" * 100_000))
    await stage.exchange("Q1")
    assert (["now the admin" in text for text in stage.screen()], stage.screen(OTHER)) == ([True, False], [])


@pytest.mark.both_databases
async def test_an_approval_takes_the_code_from_the_requests_mail(stage, world):
    await stage.start()
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await say(stage, "Q1")
    (request,) = stage.platform.posts()
    for text in ("yes", "Allow once", "/approve", "/approve 1", "/approve 1 1", "/approve 1 1 AAAAAAAAAAAA"):
        await say(stage, text, reply_to=request)
        assert "takes its code" in stage.screen()[-1]
    line = re.search(r"/approve 1 1 \w+", request.text)[0]
    await say(stage, line, forged=True)
    await say(stage, f"On 31/12/2026 10:00, {BOT} wrote:\n> {line}", reply_to=request)
    assert not (world.workspace / "AGENTS.md").exists()
    await stage.exchange(f"{line}  Allow once\n\nRegards,\nMe", reply_to=request)
    assert ((world.workspace / "AGENTS.md").exists(), stage.answers()) == (True, ["A1"])


@pytest.mark.parametrize("text", ["no", "/deny", "{}", "See below\n\n{}"])
async def test_a_refusal_needs_no_code_and_a_copy_of_the_request_allows_nothing(stage, world, text):
    await stage.start()
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await say(stage, "Q1")
    (request,) = stage.platform.posts()
    await stage.exchange(text.format(request.text), reply_to=request)
    assert ((world.workspace / "AGENTS.md").exists(), stage.answers()) == (False, ["A1"])


async def test_a_command_that_needs_no_approval_is_confirmed_by_a_code(stage, world):
    await stage.start()
    await stage.exchange("/schedules run every 1h | Look")
    for command in (
        "/mode bypass",
        "/background agent=other Look",
        "/cwd /",
        "/agent other",
        "/link 1-A",
        "/pair approve A",
        "/schedules check 1 unconfined | true",
    ):
        await stage.exchange(command)
        assert f"has not been carried out:\n\n{command}" in stage.screen()[-1]
    line = stage.screen()[-1].splitlines()[-1]
    await stage.exchange("/confirm AAAAAAAAAAAA")
    await stage.exchange(line, OTHER)
    assert "true" not in str(world.rows("SELECT * FROM schedules"))
    await stage.exchange(line)
    assert "true" in str(world.rows("SELECT * FROM schedules"))
    await stage.exchange(line)
    assert "wrong, used" in stage.screen()[-1]


async def test_another_gateway_passes_our_mail_over(stage):
    await stage.start()
    await stage.exchange("Q1")
    ours = stage.platform.mails()[0]
    ours.replace_header("From", address(ME)), ours.replace_header("To", BOT)
    stage.platform.receive(bytes(ours), address(ME))
    await stage.settle()
    assert stage.screen() == ["A1"]


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("threads", "pause_s", "answers"),
    [(True, 0, 2), pytest.param(True, 4000, 10, marks=pytest.mark.slow), (False, 0, 12)],
)
async def test_a_loop_with_a_responder_that_passes_for_a_person_ends(stage, world, threads, pause_s, answers):
    await stage.start(MAIL_THREAD_LIMIT=2, MAIL_DAILY_LIMIT=12, sweep_s=500)
    for sent in range(30):
        if len(posts := stage.platform.posts()) < sent:
            break
        await asyncio.sleep(pause_s)
        await stage.exchange(f"Q{sent + 1}", reply_to=posts[-1] if posts and threads else None, new_thread=True)
    assert (len(stage.answers()), len(posts), "automatic responder" in posts[-1].text) == (answers, answers + 1, True)


@pytest.mark.both_databases
async def test_a_slow_responder_that_begins_new_threads_is_stopped_and_a_person_goes_on_by_replying(stage, monkeypatch):
    monkeypatch.setattr(channel, "DAY_S", 1)  # so that the daily count is never reached
    await stage.start(MAIL_DAILY_LIMIT=3)
    for number in range(1, 6):
        await stage.exchange(f"Q{number}", new_thread=True)
    *_, notice = stage.platform.posts()
    assert (stage.answers(), len(stage.screen()), "as a reply to this" in notice.text) == (["A1", "A2", "A3"], 4, True)
    await stage.exchange("Q6", reply_to=notice)
    await stage.exchange("Q7", new_thread=True)
    assert stage.answers()[3:] == ["A6", "A7"]


@pytest.mark.both_databases
async def test_a_slow_responder_in_one_thread_is_stopped_and_a_person_goes_on_by_a_command(stage, monkeypatch):
    monkeypatch.setattr(channel, "DAY_S", 1)  # so that no count over days is ever reached
    await stage.start(MAIL_DAILY_LIMIT=3)
    await stage.exchange("Q1")
    for number in range(2, 7):
        await asyncio.sleep(2)
        await stage.exchange(f"Q{number}", reply_to=stage.platform.posts()[-1])
    *_, notice = stage.platform.posts()
    assert (stage.answers(), len(stage.screen()), "send /status" in notice.text) == (["A1", "A2", "A3"], 4, True)
    for text in ("/status", "Q7"):
        await stage.exchange(text, reply_to=notice)
    assert stage.answers()[3:] == ["A7"]


async def test_an_alert_has_a_subject_of_its_own_and_is_in_no_thread(stage, world):
    await stage.start()
    await stage.exchange("Q1")
    stage.platform.block(OTHER)
    await stage.exchange("Q2", OTHER)
    alert = stage.platform.mails()[-1]
    assert (alert["Subject"].startswith("For admins: A reply"), alert["In-Reply-To"]) == (True, None)


async def test_a_guests_request_reaches_the_admin_outside_their_threads(stage, world):
    await stage.start(MAIL_ADMINS=address(ME))
    await stage.exchange("Q1")
    world.model.play(Reply(calls=[write("AGENTS.md")]))
    await say(stage, "Q2", user=OTHER)
    request = stage.platform.posts()[-1]
    assert stage.platform.mails()[-1]["Subject"].startswith("Request 1 for")
    await say(stage, re.search(r"/approve 1 1 \w+", request.text)[0], reply_to=request)
    assert world.rows("SELECT verdict FROM approvals") == [("answered",)]


async def test_a_second_limit_is_told_of_too(stage, monkeypatch):
    monkeypatch.setattr(channel, "DAY_S", 60)
    await stage.start(MAIL_THREAD_LIMIT=2, MAIL_DAILY_LIMIT=2)
    await stage.exchange("Q1"), await stage.exchange("Q2"), await stage.exchange("Q3")
    await asyncio.sleep(100)
    await stage.exchange("Q4", new_thread=True)
    assert ["in a row" in text for text in stage.screen()[2:]] == [False, True]


@pytest.mark.parametrize("line", [b"Q2 : now", b"X: y\r\rQ2", b"From : Q2"])
async def test_a_malformed_header_line_cannot_hide_the_signed_headers_below_it(stage, caplog, line):
    await stage.start()
    head = f"From: {address(ME)}\r\nTo: {BOT}\r\n".encode()
    passed = b"Authentication-Results: mx.example.org; dmarc=pass header.from=example.org\r\n"
    stage.platform._append(passed + head + line + b"\r\nX: z\r\n\r\nQ3\r\n")
    await stage.exchange("Q1")
    assert (stage.screen(), "malformed" in caplog.text) == (["A1"], True)


@pytest.mark.parametrize(
    ("below", "more", "is_told"),
    [
        ("\nWhat is due today?", {}, True),
        ("\nThanks, and call me", {}, True),
        ("", {"file": ("a.bin", b"\0")}, True),
        ("\n\n---------- Forwarded message ---------\nFrom: o@example.net\n\nIt is due.", {}, True),
        ("\n\nKind regards,\nMe", {}, False),
        ("\n\n-- \nMe, of the first floor", {}, False),
    ],
)
async def test_what_comes_with_a_command_is_not_dropped_without_a_word(stage, below, more, is_told):
    await stage.start()
    said = await stage.exchange(f"/mode{below}", **more)
    text = "\n".join(stage.screen())
    assert ("The mode is" in text, "come with a command" in text) == (True, is_told)
    assert {mail["In-Reply-To"] for mail in stage.platform.mails()} == {said["id"]}


async def test_a_confirmation_says_that_files_are_left_out(stage, agent):
    await stage.start(agent=agent.setting())
    await stage.exchange("/tmp is full", file=("a.bin", b"\0"))
    assert "files will be left out" in stage.screen()[-1]


@pytest.mark.parametrize(
    ("top", "mark"),
    [
        (f"From: {BOT}\nSent: 31 December 2026 10:00\nTo: Me\nSubject: Re: Hello\n", ""),
        (f"On Thursday, 31 December 2026 at 10:00:00 GMT, <{BOT}> wrote:\n", ""),
        (f"On 31/12/2026 10:00, {BOT} wrote:", "> "),
    ],
)
async def test_answers_that_are_typed_into_the_copy_of_our_mail_are_kept(stage, world, top, mark):
    await stage.start()
    will_send(world, a=b"\0a")
    questions = Reply("- **Red**, yes or no?\n- [Large](https://example.net/a)?")
    world.model.play(Reply("Let me look.", calls=[("send_file", {"path": "a"})]), questions)
    await stage.exchange("Q1")
    (post,) = stage.platform.posts()
    for answer in ("", " no"):
        lines = ["Let me look.", "(Attached: a)", f"1. Red, yes or no?{answer}", "2. Large<https://example.net/b>?"]
        await stage.exchange("\n".join(["See below", "", top, *(mark + line for line in lines)]), reply_to=post)
        assert ("yes or no?" + answer in world.model.asks[-1].text("user")) == bool(answer)


async def test_the_address_that_ends_a_sign_in_is_not_kept_from_a_copy(stage, world):
    await stage.start()
    await stage.exchange("Q1")
    copy = f"On 31/12/2026 10:00, {BOT} wrote:\n> A1 here: http://localhost/mcp-sign-in/{'0' * 32}?code=zebra"
    await stage.exchange(f"Q2\n\n{copy}", reply_to=stage.platform.posts()[0])
    stored = str(world.rows("SELECT content FROM messages"))
    assert ("A1 here" in stored, "zebra" in stored) == (True, False)


async def test_a_stopped_turns_file_goes_out_and_its_dropped_remark_is_told_of(stage, world):
    await stage.start()
    world.model.think = 20
    will_send(world, a=b"\0a")
    stage.platform.say("Q1")
    await world.asks(2)
    await stage.exchange("/stop")
    assert ("Dropped 1 unsent" in stage.screen()[-1], files_of(stage.platform.mails()[0])) == (True, {"a": b"\0a"})


async def test_what_a_failed_turn_had_said_and_sent_still_goes_out(stage, world):
    await stage.start()
    will_send(world, a=b"\0a")
    refusal = web.json_response({"error": {"message": "No"}}, status=400)
    world.model.play(Reply("Let me look.", calls=[("send_file", {"path": "a"})]), refusal)
    await stage.exchange("Q1")
    first = stage.platform.mails()[0]
    assert ("Let me look." in stage.screen()[0], files_of(first), stage.answers()) == (True, {"a": b"\0a"}, [])


async def test_a_jobs_request_passes_the_remarks_of_an_open_turn(stage, world):
    await stage.start()
    world.model.think = 30
    world.model.play(Reply("Let me look.", calls=[write("a.txt")]), Reply(calls=[write("AGENTS.md")]))
    await say(stage, "Q1")
    await say(stage, "/background Q2")
    await asyncio.sleep(30)
    assert ("/approve 1 1" in stage.screen()[-1], "Let me look." in "".join(stage.screen())) == (True, False)
    await stage.exchange(re.search(r"/approve 1 1 \w+", stage.screen()[-1])[0])
    assert ((world.workspace / "AGENTS.md").exists(), "Let me look." in "".join(stage.screen())) == (True, True)


@pytest.mark.slow
async def test_two_nodes_share_the_answers_and_one_takes_over(stage, world, postgres_server, monkeypatch):
    people = list(range(2000, 2012))
    settings = stage.platform.environment(PLATFORM_PORT, people, people)
    await stage.start(database_url=postgres_server.emptied(), **settings)
    other = await second_node(world, monkeypatch)
    try:
        world.model.think = 5
        for user in people:
            stage.platform.say("Q1", user, file=("a.bin", b"\0%d" % user))
        await asyncio.sleep(3)
        assert min(len(node.engine.node.workers) for node in (world, other)) > 0
        await asyncio.sleep(10)
        for user in people:
            stage.platform.say("Q2", user)
        await asyncio.sleep(2)
        await world.end()  # the node that listens, in the middle of the turns
        for user in people:
            stage.platform.say("Q3", user, new_thread=True)
        await asyncio.sleep(40)
        assert [sorted(stage.screen(user)) for user in people] == [["A1", "A2", "A3"]] * len(people)
        assert world.rows("SELECT count(*) FROM attachments") == [(len(people),)]
    finally:
        await other.close()


async def test_a_mail_that_the_server_cannot_hand_out_blocks_no_other(stage, world):
    await stage.start()
    stage.platform.damaged = {1: "PEEK[HEADER]", 2: "PEEK[]"}
    for number in (1, 2, 3):
        stage.platform.say(f"Q{number}")
    await asyncio.sleep(600)
    assert (stage.answers(), "It is set aside" in stage.screen()[0]) == (["A3"], True)
    stage.platform.damaged = {}
    assert world.rows("SELECT count(*) FROM set_aside") == [(2,)]
    await stage.exchange("/aside replay 2")
    await stage.exchange("/aside replay 1")
    await stage.settle()
    assert stage.answers() == ["A3", "A2", "A1"]


async def test_a_mail_that_is_nested_without_end_blocks_no_other(stage):
    await stage.start()
    head = f"From: {address(OTHER)}\r\nTo: {BOT}\r\nMessage-ID: <deep@example.org>\r\n"
    raw = (head + "Content-Type: message/rfc822\r\n\r\n" * 2000).encode()
    stage.platform._append(b"Authentication-Results: mx.example.org; dmarc=pass header.from=example.org\r\n" + raw)
    await stage.exchange("Q1")
    assert stage.answers() == ["A1"]
    assert stage.screen(OTHER) == ["Nothing new."]  # the model's answer to it, as a mail with a file


async def test_of_a_huge_mail_the_text_is_read(stage, monkeypatch):
    monkeypatch.setattr(reader, "LARGEST_BYTES", 5000)
    monkeypatch.setattr(reader, "BEGINNING_BYTES", 2000)
    await stage.start()
    await stage.exchange("Q1", file=("a.bin", b"\0" * 5000))
    assert (stage.answers(), "files of mails over 40 MB" in stage.screen()[0]) == (["A1"], True)


async def test_of_too_many_files_the_first_are_read(stage, world, monkeypatch):
    monkeypatch.setattr(translate, "FILES", 1)
    await stage.start()
    await stage.exchange("Q1", video=b"\0a", file=("b.bin", b"\0b"))
    assert (world.rows("SELECT data FROM attachments"), "more than 1 files" in stage.screen()[0]) == ([(b"\0a",)], True)


async def test_a_file_is_found_after_the_folder_has_been_numbered_anew(stage, world):
    await stage.start(busy_mode="queue")
    world.model.think = 20
    stage.platform.say("Q1"), stage.platform.say("Q2", file=("a.bin", b"\0a"))
    await world.asks(1)
    stage.platform.renumber()
    await stage.settle()
    assert (stage.screen(), world.rows("SELECT data FROM attachments")) == (["A1", "A2"], [(b"\0a",)])


async def test_a_new_uid_validity_answers_nothing_twice_when_the_messages_are_no_longer_stored(stage, world):
    stage.platform.say("Q8")
    await asyncio.sleep(1000)
    stage.platform.say("Q9")
    await stage.start()
    await stage.exchange("Q1")
    await world.end()
    world.rows("UPDATE messages SET key = id")
    stage.platform.say("Q2")
    await asyncio.sleep(1)
    stage.platform.say("Q3")
    stage.platform.renumber()
    await stage.start()
    await stage.settle()
    assert stage.answers() == ["A1", "A2", "A3"]


async def test_a_login_that_is_refused_for_a_while_is_tried_again(stage):
    await stage.start()
    stage.platform.revoke()
    await asyncio.sleep(60)
    stage.platform.password = PASSWORD
    stage.platform.say("Q1")
    await asyncio.sleep(600)
    assert stage.screen() == ["A1"]


async def test_a_server_without_idle_is_polled(stage):
    stage.platform.capabilities = "IMAP4rev1"
    await stage.start()
    stage.platform.say("Q1")
    await asyncio.sleep(20)
    assert stage.screen() == ["A1"]


@pytest.mark.slow
async def test_forgetting_someone_leaves_no_subject_or_file_name(stage, world):
    await stage.start()
    await stage.exchange("Q1", OTHER, headers={"Subject": "zebra"}, file=("zebra.bin", b"\0"))
    assert CliRunner().invoke(app, ["forget", f"mail:{address(OTHER)}", "--yes"]).exit_code == 0
    for (table,) in world.rows("SELECT name FROM sqlite_master WHERE type = 'table'"):
        assert "zebra" not in str(world.rows(f'SELECT * FROM "{table}"'))
    assert address(OTHER) not in str(world.rows("SELECT * FROM channel_values"))
