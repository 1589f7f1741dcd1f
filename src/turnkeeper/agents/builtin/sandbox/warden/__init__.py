"""The process that stands between the gateway and one sandboxed command.

It starts the command, measures it, ends all that it started, and puts back the guarded files. It is a process of its
own so that it does all this even if the gateway is killed. It must start quickly, so this package uses only the
standard library, and is imported by itself under the name `warden`.
"""
