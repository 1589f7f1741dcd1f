"""An ACP agent for tests, as a program. It answers Q7 with A7, and capitalised words in a prompt script its turn.

Its arguments are a folder for its sessions and its log, and a JSON object that overrides `OPTIONS`.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

OPTIONS = {
    "dialect": "steering",  # or lazurio, none
    "boot_s": 0,
    "create_s": 0,
    "refuse_s": 0,  # from the prompt until steers are taken
    "turn_s": 0,
    "restore": "resume",  # or load, error, forgets, none
    "steer": "",  # or mute, own_turn
    "obeys": True,
    "login": True,
    "banner": False,
}
STATE = Path(sys.argv[1])
OPTIONS |= json.loads(sys.argv[2])
MODES = {"currentModeId": "default", "availableModes": [{"id": name, "name": name} for name in ("default", "plan")]}
MODEL = {"id": "m", "category": "model", "currentValue": "big", "options": [{"value": "big"}, {"value": "small"}]}
EFFORT = {
    "id": "e",
    "category": "thought_level",
    "currentValue": "low",
    "options": [{"value": "low"}, {"value": "max"}],
}
CHOICES = {"modes": MODES, "configOptions": [MODEL, EFFORT]}
KINDS = ("allow_once", "allow_always", "reject_once")

lock = threading.RLock()
replies, steered, cancelled = {}, set(), threading.Event()
turn = None


def log(method, params):
    with (STATE / "log").open("a") as file:
        file.write(json.dumps({"method": method, "params": params, "pid": os.getpid(), "at": time.time()}) + "\n")


def send(**message):
    with lock:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(session, kind, **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(session, text, kind="agent_message_chunk"):
    update(session, kind, content={"type": "text", "text": text})


def text_of(params):
    return params.get("text") or "\n".join(block.get("text", "") for block in params["prompt"])


def answer(text):
    tags = ["A" + number for number in dict.fromkeys(re.findall(r"\bQ(\d+)", text))]
    return " ".join(tag for tag in tags if tag not in text) or "Nothing new."


def ask(session, name, **call):
    options = [{"optionId": kind, "name": kind.replace("_", " ").title(), "kind": kind} for kind in KINDS]
    update(session, "tool_call", toolCallId=name, title=f"Run {name}", **call)
    params = {"sessionId": session, "toolCall": {"toolCallId": name}, "options": options}
    send(id=name, method="session/request_permission", params=params)


def outcome(session, name):
    while name not in replies:
        time.sleep(0.01)
    chosen = replies.pop(name).get("outcome", {}).get("optionId", "cancelled")
    log("outcome", {name: chosen})
    update(session, "tool_call_update", toolCallId=name, status="completed")


def build(session):
    time.sleep(2.5)
    update(session, "tool_call_update", toolCallId="build", status="completed")
    say(session, "The build ")
    say(session, "passed.")


def act(session, word):  # noqa: C901 - a table of scripts
    match word:
        case "TOOL":
            say(session, "Private thoughts", "agent_thought_chunk")
            say(session, "Looking.")
            for number in range(2):
                update(session, "tool_call", toolCallId=str(number), title=f"Read file{number}", status="completed")
        case "PLAN":
            time.sleep(1)
            update(session, "plan", entries=[{"content": "Read", "status": "completed"}, {"content": "Write"}])
        case "SHOW":
            say(session, "So far so good. ")
        case "ASK":
            ask(session, "one", rawInput={"command": "rm -rf *build*"})
            outcome(session, "one")
        case "BOTH":
            for name in ("one", "two"):
                ask(session, name, rawInput={"command": name})
            for name in ("two", "one"):
                outcome(session, name)
        case "DIFF":
            ask(session, "one", content=[{"type": "diff", "path": "a.py", "oldText": "old", "newText": "new\n" * 900}])
            outcome(session, "one")
        case "GIVEUP":
            ask(session, "one")
            time.sleep(0.7)
            send(method="$/cancel_request", params={"requestId": "one"})
        case "BUILD":
            update(session, "tool_call", toolCallId="build", title="Build", status="in_progress")
            threading.Thread(target=build, args=[session], daemon=True).start()
        case "ARGS":
            ask(session, "one", rawInput={"command": "bash", "args": ["-c", "rm -r data"]})
            outcome(session, "one")
        case "LATER":
            threading.Timer(0.5, act, [session, "ASK"]).start()
        case "STRAY":
            update(session, "tool_call", toolCallId="done", title="Read", status="completed")
            update(session, "tool_call_update", toolCallId="done", rawOutput="late")
        case "SWITCH":
            update(session, "current_mode_update", currentModeId="plan")
        case "CHILD":
            child = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 300"])
            log("daemon", subprocess.Popen(["sleep", "300"], start_new_session=sys.platform == "linux").pid)
            log("child", child.pid)
        case "HUGE" | "VAST":
            update(session, "tool_call_update", toolCallId="x", rawOutput="x" * (5 if word == "HUGE" else 40) * 2**20)
        case "NOISE":
            print("noise " * 200_000, file=sys.stderr)
        case "DIE":
            print("Out of memory", file=sys.stderr, flush=True)
            os._exit(3)


def prompt(params):
    global turn
    session, text = params["sessionId"], text_of(params)
    if not (STATE / session).exists():
        return {"stopReason": "refusal"}
    cancelled.clear()
    turn = mine = {"texts": [text], "opens": time.time() + OPTIONS["refuse_s"], "meta": params.get("_meta", {})}
    resumed = "cut off" in text and ("DIE" not in text or "/review" in text)
    for word in [] if resumed else re.findall(r"\b[A-Z]{3,}\b", text.rpartition("end of that.]")[2]):
        act(session, word)
    seconds = 300 if re.search(r"\bHANG\b", text.rpartition("end of that.]")[2]) and not resumed else OPTIONS["turn_s"]
    stopped = (cancelled if OPTIONS["obeys"] else threading.Event()).wait(seconds)
    if "LINGER" in text and len(re.findall(r"\bQ\d", text)) == 1 and not stopped:
        log("ending", text)  # but not before the follow-up has come, however slow the machine
        while not (mine.get("offered") or len(mine["texts"]) > 1 or (stopped := cancelled.is_set())):
            time.sleep(0.005)
    lock.acquire()  # until the reply has been sent, so that no steer is taken too late
    turn = None
    if not stopped:
        say(session, answer(" ".join(mine["texts"])))
    return {"stopReason": "cancelled" if stopped else "end_turn"}


def steer(params):
    lazurio = "turnId" in params
    if turn and not lazurio and OPTIONS["steer"]:
        turn["offered"] = True
    if OPTIONS["steer"] == "mute" and not (lazurio and params["messageId"] in steered):
        steered.add(params.get("messageId"))
        time.sleep(300)
    if OPTIONS["steer"] == "own_turn":
        while turn:
            time.sleep(0.01)
        threading.Timer(0.3, say, [params["sessionId"], answer(text_of(params))]).start()
        return {"outcome": "startedNewTurn"}
    lock.acquire()
    taken = bool(turn) and time.time() >= turn["opens"] and turn["meta"].get("lazurio.turnId") == params.get("turnId")
    if turn and OPTIONS["refuse_s"] > 60:
        turn["offered"] = True
    if taken:
        turn["texts"].append(text_of(params))
        log("taken", {"opens": turn["opens"]})
    return {"steered": taken} if lazurio else {"outcome": "injected" if taken else "promptRequired"}


def initialize(_):
    restore, dialect = OPTIONS["restore"], OPTIONS["dialect"]
    sessions = {"list": {}} | ({} if restore in ("load", "none") else {"resume": {}})
    capabilities = {"loadSession": restore != "none", "sessionCapabilities": sessions}
    capabilities |= {"promptCapabilities": {"image": True}, "_meta": {"lazurio.activeSteer": int(dialect == "lazurio")}}
    meta = {"steering": {"supported": dialect == "steering"}}
    return {"protocolVersion": 1, "agentCapabilities": capabilities, "_meta": meta}


def new(params):
    if not OPTIONS["login"]:
        raise PermissionError("Authentication required")
    time.sleep(OPTIONS["create_s"])
    (STATE / (session := f"s-{os.getpid()}")).write_text(params["cwd"])
    update(session, "available_commands_update", availableCommands=[{"name": "review"}, {"name": "status"}])
    return {"sessionId": session, **CHOICES}


def restore(params):
    if OPTIONS["restore"] == "error":
        raise KeyError("No such session")
    if OPTIONS["restore"] == "forgets":
        (STATE / params["sessionId"]).unlink()
    if OPTIONS["restore"] == "load":
        say(params["sessionId"], "A replay of A99")
    return CHOICES


def sessions(params):
    found = sorted(STATE.glob("s-*"))
    return {"sessions": [{"sessionId": f.name, "cwd": f.read_text(), "title": f"About {f.name}"} for f in found]}


METHODS = {
    "initialize": initialize,
    "session/new": new,
    "session/resume": restore,
    "session/load": restore,
    "session/list": sessions,
    "session/prompt": prompt,
    "_session/steering": steer,
    "_lazurio/steer": steer,
}


def serve(request):
    try:
        send(id=request["id"], result=METHODS.get(request["method"], lambda _: {})(request["params"]))
    except (PermissionError, KeyError) as error:
        send(id=request["id"], error={"code": -32000 if isinstance(error, OSError) else -32603, "message": str(error)})
    if lock._is_owned():
        lock.release()


log("start", dict(os.environ))
time.sleep(OPTIONS["boot_s"])
if OPTIONS["banner"]:
    print("Welcome!\n[1, 2]\n{}", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "method" not in message:
        replies[message["id"]] = message.get("result") or {}
        continue
    log(message["method"], message["params"])
    if message["method"] == "session/cancel":
        cancelled.set()
    elif "id" in message:
        threading.Thread(target=serve, args=[message], daemon=True).start()
time.sleep(300)  # it does not end by itself when its input does
