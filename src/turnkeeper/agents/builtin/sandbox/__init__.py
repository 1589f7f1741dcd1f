"""Confines the shell's commands. The gateway draws up a `SandboxPlan`, and a warden process carries it out."""
