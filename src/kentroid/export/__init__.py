"""The model file, the C header and the SQL query."""
