"""The engine's bounds. docs/reference/limits.md tells what a person sees on reaching each."""

INBOX = 100  # messages that wait in one conversation, or have joined its turn
OUTBOX = 1000  # unsent deliveries in one conversation, past which it takes no more messages
GUEST_OUTBOX = 100  # the same, for a guest's messages
GUEST_REPLIES = 5  # unsent replies to one guest's commands
RESTARTS = 3  # requests that follow-ups may cancel in one turn
RESUMES = 3  # crashes without progress in one turn
STEPS = 50  # model responses in one turn
FAILING_CALLS = 3  # times that a turn may make the same call and get the same error
REPEATED_CALLS = 10  # times that it may make the same call and get any other result that is the same
WAITING_S = 1.0  # a command that takes this long was waiting for something
HOLD_S = 1.5  # from the last part of an album, a forward or a long paste
ATTACHMENT_BYTES = 20 * 2**20

BACKOFF_CAP_S = 30.0
OUTAGE_NOTICE_S = 10.0
OUTAGE_S = 15 * 60.0
QUOTA_WAIT_S = 60.0  # after a reset that did not come; it doubles with each
QUOTA_WAIT_CAP_S = 3600.0
COMPACTIONS = 3  # for one overflow
EMPTY_RETRIES = 2
AGENT_RETRIES = 2
CONTEXT_TOKENS = 100_000  # the budget of a model whose window is unknown
PENDING_CONTEXT_TOKENS = 1_000_000  # the budget until a model has been loaded, and has shown its window
WINDOW_SHARE = 0.75  # of a known window; the rest is for the turn that goes on while a summary is written
SUMMARY_CHARS = 6000

TYPING_AFTER_S = 0.3
PREVIEW_AFTER_S = 1.0
PREVIEW_FRESH_S = 60.0  # an edit notifies nobody, so an older preview is replaced
REPEATS = 2  # resends of a delivery whose outcome is unknown
DELIVERY_S = 24 * 3600.0  # how long a platform may fail a delivery

OVERHEARD = 20  # posts that go with a message in a group
OVERHEARD_CHARS = 500  # of each
OVERHEARD_S = 12 * 3600.0
THREAD_POSTS = 50  # that are read at a first mention
CATCH_UP_S = 24 * 3600.0
CATCH_UP_PLACES = 200
CATCH_UP_POSTS = 200  # in each

NOTES = 40  # about one person or group
NOTE_CHARS = 300
SCHEDULES = 50  # in one conversation
SCHEDULE_CHARS = 4000
SCHEDULE_FAILURES = 3  # in a row; then it is paused
LATE_S = 120.0
POSTS_RECORDED = 20  # of those that went out during one turn

JOBS = 20  # commands and sub-agents of one admin that run at once
GUEST_JOBS = 3
JOB_DEPTH = 2  # a sub-agent may have sub-agents, and those may not
JOB_CHAIN = 10  # jobs in a row, each started on the last one's result with no word from a person
FOREGROUND_S = 10.0  # after this long, a command becomes a job if a follow-up is waiting
JOB_WAIT_S = 600.0  # for which one call may wait for a job
CHECK_S = 120.0  # for which a schedule's check may run
LAST_RESULT_CHARS = 4000  # that a scheduled run is shown

PUSH_CHARS = 40_000  # of a pushed text, and of the input that goes with a run
PUSH_FILES = 10
PUSHES_WAITING = 100  # unsent posts and replies in one chat, past which it takes no push
PUSHED_RUNS = 20  # that are under way in one chat, for each hook and for `turnkeeper send`
PUSH_RECORDED_CHARS = 4000  # of a pushed text that the chat's agent is shown

QUESTION_S = 60.0  # for which the answer to a question about a request is waited for
MODEL_BUTTONS = 10  # in one reply to /model
MODEL_LIST_S = 5.0  # for which a provider's list of models is waited for

CONFIRMATION_S = 3600.0  # for which the code that confirms a command works
PAIRING_S = 3600.0
PAIRINGS = 20  # requests pending at once
SHUTDOWN_S = 6.0  # for a tool or a send under way
