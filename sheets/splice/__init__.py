"""Giving a user's file back with new columns in it, and all else as it was."""
