"""Makes random tables and typed random queries that have one right answer, in Freshet and in PostgreSQL alike."""
