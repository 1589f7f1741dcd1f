"""Confines the shell's commands. The gateway draws up a plan, and a warden process carries it out."""
