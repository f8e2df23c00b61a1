"""Models by name.

index     the file that lists models
sources   where an index and its files are: a folder, a URL or a Hugging Face repository
files     what a model's file must be
store     the cache, and folders to publish
zoo       `Zoo`
"""

from agents.zoo.zoo import Zoo

__all__ = ["Zoo"]
