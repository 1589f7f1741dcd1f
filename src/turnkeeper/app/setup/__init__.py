"""The guided set-up: the same steps on the page and in a terminal."""
