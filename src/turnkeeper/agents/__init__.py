"""What answers a turn: the built-in agent, the ACP agents, and what the two share."""
