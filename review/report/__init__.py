"""The review page, which `tablelink report` writes to a file and `tablelink serve` serves."""
