"""Jobs: work that outlives whatever began it. A job is a command, a sub-agent's task, or a scheduled or pushed run.

There is one mechanism for all four. A job is a row, and a conversation of its own in which no person speaks. Its task
is the first message there, so the ordinary turn loop gives it checkpoints, retries, limits and a takeover by another
node. It never holds its parent's turn. One commit ends it and stores its result in its parent, under a key.

- `starting` makes a job, and fixes its parent, its person and its rights.
- `watching` follows a job's command, which is the one thing that cannot go on after a crash.
- `ending` ends a job in each way that it can end, and hands over its result.
- `reports` has what is particular to a run whose answer is posted: its briefing, its check and its schedule.
- `overseeing` lists, reads and stops jobs, for people and for the agent.
"""
