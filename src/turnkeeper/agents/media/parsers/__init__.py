"""The jobs that run in a child process, by `child.apart`. Each imports its libraries there."""
