"""Everything that plays and learns hex Connect-6."""
