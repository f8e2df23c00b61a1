"""Games in play: their rules, their bots and their journal."""
