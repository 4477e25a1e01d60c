"""A module for each workload, with its VARIANTS, its QUERIES, and `run`, which yields tables of results."""
