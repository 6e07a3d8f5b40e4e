"""Durable state: the ledger and the snapshots."""
