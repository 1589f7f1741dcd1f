"""Reminders and tasks that run at set times."""
