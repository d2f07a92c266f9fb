"""`tablelink serve`: the review page and the Reconciliation API."""
