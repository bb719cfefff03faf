"""Reading, checking and scaling the caller's dense array."""
