"""Reviewers' answers, and the cells that they are for."""
