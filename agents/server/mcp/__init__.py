"""The tools with which a language model plays."""
