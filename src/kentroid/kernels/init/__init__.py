"""The inner loops of the starts."""
