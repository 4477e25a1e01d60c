"""The engines under test, each in its best ordinary set-up."""
