"""Tests of the built binary, through the clients that users have."""
