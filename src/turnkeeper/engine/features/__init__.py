"""What a turn or a command can use: notes, schedules, summaries, token counts and the tool gate."""
