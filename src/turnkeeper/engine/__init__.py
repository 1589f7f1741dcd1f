"""What happens to every message, from admission to delivery."""
