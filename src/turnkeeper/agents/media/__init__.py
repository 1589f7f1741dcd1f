"""Pictures, documents and voice notes, in a form that a model can take."""
