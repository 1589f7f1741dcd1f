"""What an operator does beside a running gateway: set-up, checks, backups, exports and the service."""
