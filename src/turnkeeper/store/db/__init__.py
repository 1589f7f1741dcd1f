"""The database itself: its worker thread, transactions, dialects, tables and migrations."""
