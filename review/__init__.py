"""The review application: its page, its server, and the Reconciliation API."""
