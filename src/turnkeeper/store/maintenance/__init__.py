"""Work on the store as a whole: copying, pruning, importing and erasing."""
