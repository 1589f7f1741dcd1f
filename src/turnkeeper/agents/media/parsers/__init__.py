"""The jobs that run in a child process, by `child.run_in_child`. Each imports its libraries there."""
