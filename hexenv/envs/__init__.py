"""The three environments: thin skins on `Batch`, which runs games in one compiled call."""
