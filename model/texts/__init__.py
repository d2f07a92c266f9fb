"""From running text to mentions, their candidates and their links."""
