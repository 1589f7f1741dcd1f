"""E-mail, which is read over IMAP and sent over SMTP."""
