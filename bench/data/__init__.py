"""Seeded generators of the rows that the workloads load."""
