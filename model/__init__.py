"""The linking methods and their training."""
