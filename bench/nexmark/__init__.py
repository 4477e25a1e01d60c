"""The Nexmark auction site: its events, and the 23 queries over them."""
