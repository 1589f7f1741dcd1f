"""The settings and their declarations, the home folder, model endpoints and agent presets."""
