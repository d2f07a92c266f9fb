"""Tables as a person reads them, which is not always as they are written."""
