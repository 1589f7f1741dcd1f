"""What belongs to one browser: its cookie, signing in and out, and its notifications."""
