"""WhatsApp, through Meta's Agent Platform."""
