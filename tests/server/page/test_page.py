"""The page in a real browser, on a real server. Each start costs seconds, so each test goes a long way."""

import asyncio
import base64
import json
import re
import shlex

import pytest
from aiohttp import web
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from tests.support.acp_agent import ScriptedAgent
from tests.support.model import Reply, error
from tests.support.telegram import TOKEN
from tests.support.world import KEY

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]  # one worker, so one browser

ALONE = {"TELEGRAM_BOT_TOKEN": ""}
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=")


def dictated(words):
    """A reply that streams what is put into a queue, until None."""

    def frame(delta, finish=None):
        return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n".encode()

    async def frames():
        while (piece := await words.get()) is not None:
            yield frame({"content": piece})
        yield frame({}, "stop")

    return web.Response(body=frames(), content_type="text/event-stream")


async def test_the_guided_first_run_leads_to_an_answer_and_a_parked_message_is_retried(process, browser):
    await process.serve(TURNKEEPER_MODEL="", OPENAI_API_KEY="", TELEGRAM_ALLOWED_USERS="", **ALONE)
    async with open_tab(browser, process.link) as tab:
        page = tab.page
        await page.get_by_role("radio", name="OpenAI", exact=True).check()
        await page.get_by_role("textbox", name="API key").fill(KEY)
        await page.get_by_label("Model", exact=True).fill("main")
        process.model.play(error(401, "Incorrect API key provided", "invalid_api_key"), Reply("Ready"))
        await tab.button("Test and save").click()
        await expect(page.get_by_role("alert").filter(has_text="key")).to_be_visible()
        await tab.button("Test and save").click()
        await expect(page.get_by_text("openai:main is saved. It answered: “Ready”")).to_be_visible()

        await page.locator("details[open]").get_by_label("Bot token").fill(TOKEN)
        await tab.button("Check and save").click()
        code = await page.locator(".success code").inner_text()
        await expect(tab.link("Send it in Telegram")).to_have_attribute("href", re.compile(f"start={code}$"))

        await tab.link("Start chatting").click()
        await tab.input.fill("Q1")
        await tab.input.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        await tab.input.press("Shift+Enter")
        await expect(tab.input).to_have_value("Q1\n")
        await tab.button("Send").dblclick()
        await expect(tab.answers).to_have_text(["A1"])
        await expect(tab.label("Q1")).to_have_text("answered")
        assert process.fates() == ["answered"]

        process.model.play(error(429, "Slow down", Retry_After="300"), error(401, "Key revoked", "invalid_api_key"))
        await tab.say("Q2")
        await expect(tab.status).to_contain_text("Retrying in 5 min")
        await tab.button("Retry").click()
        await expect(tab.label("Q2")).to_have_text("kept for another try")
        await tab.link("Overview").click()
        await expect(page.locator(".state")).to_contain_text("Kept for another try · 1 message")
        await tab.button("Retry").click()
        await expect(page.get_by_text("Nothing is running")).to_be_visible()

        await page.get_by_role("main").get_by_role("link", name="Q1").click()
        await page.get_by_role("button", name="answered: Q2").click()
        await expect(page.locator(".details")).to_contain_text(re.compile(r"Slow down.*Kept for another try.*Answered"))
        await expect(page.locator("path.link")).to_have_count(3)  # Q2 was in two turns
        await page.keyboard.press("Home")
        await page.keyboard.press("Enter")
        await expect(page.locator(".details")).to_contain_text('Message 1 ("Q1")')


@pytest.mark.slow
async def test_a_follow_up_during_a_cold_start_is_labelled_truthfully(process, browser, tmp_path):
    agent, gate = ScriptedAgent(tmp_path / "agent"), tmp_path / "gate"
    held = f"until [ -e {shlex.quote(str(gate))} ]; do sleep 0.05; done; exec {agent.command()}"
    await process.serve(TURNKEEPER_AGENT=f"acp:sh -c {shlex.quote(held)}", **ALONE)
    async with open_tab(browser, process.link) as tab:
        page = tab.page
        await tab.say("ASK Q1")
        await expect(tab.status).to_contain_text("Starting the agent")
        await expect(page.locator("#effect")).to_have_text("Sending joins this answer when the agent is ready")
        await tab.say("Q2")
        await tab.say("Q3")
        await expect(page.locator(".label")).to_have_text(["being answered", "waiting", "waiting"])
        await tab.button("Withdraw").last.click()
        await expect(tab.label("Q3")).to_have_text("withdrawn")
        await tab.button("Edit").click()
        await page.get_by_label("New text").fill("Q4")
        await tab.button("Save").click()
        await expect(tab.label("Q4")).to_have_text("waiting")
        await expect(tab.status).to_contain_text("Starting the agent")
        before = await tab.worn("Q2")
        assert before[0] == "sending"
        assert set(before) <= {"sending", "stored", "waiting"}

        gate.touch()
        await expect(tab.status).to_contain_text("Waiting for approval")
        await expect(tab.label("Q4")).to_have_text("joined this answer")
        await expect(tab.button("Edit")).to_have_count(0)
        await expect(page.locator(".request")).to_contain_text("rm -rf *build*")
        await tab.button("Allow Once").dblclick()
        await expect(tab.answers).to_have_text(["A1 A4"])
        await expect(page.locator(".update")).to_contain_text("→ Allow Once")
        await expect(tab.button("Allow Once")).to_have_count(0)
        await expect(tab.label("Q4")).to_have_text("joined, answered")
        assert await tab.worn("Q4") == ["waiting", "joined this answer", "joined, answered"]
        assert (len(agent.prompts), agent.got("outcome")) == (1, [{"one": "allow_once"}])
        await expect(page.locator(".pressed .label")).to_have_text(["allowed"])
        await tab.label("Q4").click()
        await expect(page.get_by_role("dialog")).to_contain_text(re.compile("Edited.*Joined the answer under way"))
        await page.keyboard.press("Escape")

        await tab.say("SHOW HANG Q5")
        await expect(page.locator(".streaming")).to_have_text("So far so good.")
        await tab.button("Stop").click()
        await expect(tab.label("Q5")).to_have_text("stopped")
        await expect(page.locator(".streaming")).to_have_count(0)


@pytest.mark.slow
async def test_a_reload_a_second_tab_and_a_kill_leave_no_gap_and_no_repeat(process, browser):
    words = asyncio.Queue()
    process.model.play(dictated(words), Reply(wait=300))
    server = await process.serve(**ALONE)
    async with open_tab(browser, process.link) as tab:
        await tab.say("Q1")
        words.put_nowait("One")
        await expect(tab.page.locator(".streaming")).to_have_text("One")
        words.put_nowait(" two")
        await expect(tab.page.locator(".streaming")).to_have_text("One two")
        await tab.input.fill("A draft")
        await tab.page.reload()
        await expect(tab.input).to_have_value("A draft")
        await expect(tab.page.locator(".streaming")).to_have_text(["One two"])
        other = await tab.duplicate()
        words.put_nowait(" three")
        for each in (tab, other):
            await expect(each.page.locator(".post")).to_have_text(["One two three"])
        words.put_nowait(" A1")
        words.put_nowait(None)
        await expect(tab.label("Q1")).to_have_text("answered")

        await tab.say("Q2")
        await process.asks(2)
        server.kill()
        await server.wait()
        await expect(tab.status).to_have_text("Reconnecting")
        await tab.say("Q3")
        await tab.say("Q4")
        await expect(tab.label("Q4")).to_have_text("sending")
        assert await tab.worn("Q3") == ["sending"]
        await tab.page.goto("about:blank")  # only the browser's storage has those two now
        await process.serve(**ALONE)
        await expect(other.label("Q2")).to_have_text("answered")
        await tab.page.goto(other.page.url)
        for each in (tab, other):
            await expect(each.answers.last).to_contain_text("A4")
            await expect(each.bubbles).to_have_text(["Q1", "Q2", "Q3", "Q4"])
            assert " ".join(await each.answers.all_text_contents()).replace("\n", "") == "One two three A1 A2 A3 A4"
        assert process.fates() == ["answered"] * 4


@pytest.mark.slow
async def test_on_a_phone_text_stays_text_limits_are_told_and_history_is_paged(process, browser):
    fetched = []

    async def picture(request):
        fetched.append(request.path)
        return web.Response(body=PIXEL, content_type="image/gif")

    process.model.app.router.add_get("/remote.gif", picture)
    await process.serve(**ALONE)
    remote = process.env["ANTHROPIC_BASE_URL"] + "/remote.gif"
    script, name = "<script>window.ran = 1</script>", "<img src=x onerror=window.ran=1>.txt"
    answer = f'{script}\n\n<img src="{remote}">\n\n![chart]({remote}) [run](javascript:window.ran=1)\n\n'
    process.model.play(Reply([answer + "```python\nimport this\n```"]))
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    async with open_tab(browser, process.link, permissions=["clipboard-read", "clipboard-write"], **phone) as tab:
        page, picker = tab.page, tab.page.locator("input[type=file]")
        await tab.say(script)
        await expect(tab.input).to_have_value(f"{script}\n")
        most = (await (await page.request.get(f"{process.url}/ui/state")).json())["limits"]["file_bytes"]
        with (big := process.folder / "big.bin").open("wb") as file:
            file.truncate(most + 1)
        await picker.set_input_files(big)
        await expect(page.get_by_role("alert")).to_contain_text(re.compile("big.bin .* was not attached"))
        files = [(name, "text/html", script.encode()), ("dot.gif", "image/gif", PIXEL)]
        await picker.set_input_files([dict(zip(("name", "mimeType", "buffer"), f, strict=True)) for f in files])
        await tab.button("Send").tap()

        await expect(tab.answers).to_contain_text(script)
        await expect(tab.bubbles).to_have_text([script])
        await expect(page.locator(".message a.file")).to_contain_text(name)
        await expect(page.get_by_alt_text("dot.gif")).to_have_js_property("naturalWidth", 1)
        await expect(tab.answers.locator("a")).to_have_text([remote, "Image: chart"])
        await expect(tab.link("Image: chart")).to_have_attribute("href", remote)
        await expect(tab.answers.locator(".kn")).to_have_text("import")
        await tab.button("Copy code").tap()
        await expect(page.get_by_text("Copied.")).to_be_visible()
        assert await page.evaluate("navigator.clipboard.readText()") == "import this"
        await tab.button("Timeline").tap()
        await page.get_by_role("button", name="Message 1").tap()
        await expect(page.locator(".details")).to_contain_text(script)
        await tab.button("Menu").tap()
        await page.get_by_role("navigation").get_by_role("link", name=script).tap()
        await expect(page.locator("body :is(script, img:not(.thumbnail, .brand *))")).to_have_count(0)
        assert (await page.evaluate("window.ran"), fetched) == (None, [])
        assert await page.evaluate("document.documentElement.scrollWidth") == 360

        await tab.input.fill("/sta")
        await page.get_by_role("option", name="/status").tap()
        await expect(tab.input).to_have_value("/status ")
        chat, commands = page.url.rpartition("/")[2], [f"/status {number}" for number in range(35)]
        for number, text in enumerate(commands):
            await page.request.post(
                f"{process.url}/v1/conversations/{chat}/messages",
                data={"id": f"m{number}", "text": text},
                headers={"origin": process.url},
            )
        await expect(page.locator(".notice")).to_have_count(35)
        await expect(page.locator(".notice").last).to_be_in_viewport()
        await page.reload()
        await expect(page.locator(".notice").last).to_be_in_viewport()
        await expect(tab.answers).to_have_count(0)
        await tab.button("Earlier messages").tap()
        await expect(tab.bubbles).to_have_text([script, *commands])
        await expect(tab.button("Earlier messages")).to_be_hidden()
        await expect(page.locator(".notice").last).not_to_be_in_viewport()
